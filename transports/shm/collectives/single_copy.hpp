// A scatter or alltoall whose blocks are read straight out of their senders' buffers, with process_vm_readv.
#pragma once

#include <cstdint>
#include <vector>

#include "cohort_transport.h"

namespace cohort::shm {

struct CallState;

// Among many ranks a slot has only a short piece for each reader, so large blocks take many chunks, and two copies.
//
// The ranks exchange their buffers' addresses, read, and exchange whether that worked. The second round also tells a
// sender that its buffer is free. If the kernel has refused any rank, all take the call through the slots after all,
// and never try again.
class SingleCopy {
 public:
  using Starter = bool (*)(CallState &, const cohort_call_t &);

  // The same on all ranks.
  bool suits(const CallState &state, size_t block_bytes) const;
  // Says whether the call is done.
  bool start(CallState &state, const cohort_call_t &call, Starter through_slots);

 private:
  // A process number alone may name another process in the reader's namespace, so each read also fetches the token.
  struct Card {
    int64_t process;
    uint64_t token, token_address;
    uint64_t blocks;  // 0 if this rank's result would overwrite them
  };
  enum class Round { addresses, outcomes };

  static bool resume(CallState &state);
  bool start_round(CallState &state, Round round, const void *own, void *all, size_t bytes);
  bool go_on(CallState &state);
  bool read_blocks(const CallState &state) const;

  const cohort_call_t *call_ = nullptr;
  Starter through_slots_ = nullptr;
  bool is_refused_ = false;

  Round round_ = Round::addresses;
  cohort_call_t round_call_{};
  bool (*advance_round_)(CallState &) = nullptr;
  Card card_{};
  std::vector<Card> cards_;
  uint8_t has_read_ = 0;
  std::vector<uint8_t> have_read_;
};

}  // namespace cohort::shm
