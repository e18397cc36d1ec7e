// Where a process keeps the ids that it has made, and the notes that others send it about joining.
#pragma once

#include <array>
#include <list>
#include <set>
#include <vector>

#include "group/group.hpp"

namespace cohort::group {

struct Note {
  // The first three go to an id's maker, and the others back.
  enum Kind : int { claim, withdrawal, presence, roll_call, admission, refusal };

  Kind kind = claim;
  int peer = 0;         // the world rank of whoever gets it or, once it has arrived, of its sender
  uint64_t serial = 0;  // of the id
  uint64_t ticket = 0;  // tells a claimant's attempts apart
  int size = 0;
  int rank = 0;
  cohort_result_t result = COHORT_SUCCESS;
  std::array<char, 156> reason{};
};

// It is a link of the world, so it ends with that, and any wait on the world turns late claimants away.
class Reception {
 public:
  static Reception &of(Group &world);

  explicit Reception(const cohort_site_t &site);
  ~Reception();
  Reception(const Reception &) = delete;
  const cohort_site_t &site() const { return site_; }

  // A number that this process gives out once.
  static uint64_t next_number();

  uint64_t open_id() { return *open_ids_.insert(next_number()).first; }
  bool is_open(uint64_t serial) const { return open_ids_.contains(serial); }
  // Refuses the claims that are left, and all that come later.
  void close_id(uint64_t serial, const Error &reason);

  void post(const Note &note);
  void refuse(const Note &claim, const Error &reason);
  // Takes in what has arrived.
  void collect();

  // In the order of their arrival. A claim stays until it is withdrawn, and its kind turns to `presence` with that
  // note.
  std::vector<Note> claims;
  std::vector<Note> answers;

 private:
  struct Outgoing {
    Note note;
    MPI_Request request;
  };

  void file(const Note &note);

  const cohort_site_t &site_;
  MPI_Comm comm_;
  std::set<uint64_t> open_ids_;
  std::list<Outgoing> outbox_;
};

}  // namespace cohort::group
