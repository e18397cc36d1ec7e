// The file of COHORT_TRACE, in Chrome's trace format. Each group's rank 0 adds to it in turn, and leaves whole JSON.
#pragma once

#include <cstdio>
#include <memory>

#include "bootstrap/peer_table.hpp"
#include "profile/counters.hpp"

namespace cohort::profile {

// One rank's calls on one group.
struct Track {
  std::span<const Event> events;
  uint64_t dropped;  // before those
};

class TraceFile {
 public:
  // Empties the file, unless it was begun during this process's life. Throws COHORT_ERR_ARGUMENT.
  explicit TraceFile(std::string path);

  // The tracks are in rank order. `began` tells this group from others.
  void append(const std::string &tag, int64_t began, const bootstrap::PeerTable &peers, std::span<const Track> tracks);

 private:
  struct Close {
    void operator()(std::FILE *file) const { std::fclose(file); }
  };

  int64_t adopt();
  [[noreturn]] void raise_errno() const;

  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace cohort::profile
