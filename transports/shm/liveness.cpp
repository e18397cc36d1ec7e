#include "transports/shm/liveness.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

namespace cohort::shm {
namespace {

struct Status {
  char state;
  long threads;
  uint64_t started;
};

std::optional<Status> read_status(int64_t number) {
  std::array<char, 1024> text{};
  std::snprintf(text.data(), text.size(), "/proc/%" PRId64 "/stat", number);
  const int file = open(text.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  text.fill(0);
  const ssize_t length = read(file, text.data(), text.size() - 1);
  close(file);
  // The second field is the program's name, in brackets, and may hold anything. The state is the third, the number of
  // threads the 20th, and the start time the 22nd.
  const char *rest = length > 0 ? std::strrchr(text.data(), ')') : nullptr;
  Status status{};
  if (rest == nullptr ||
      std::sscanf(rest, ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s %" SCNu64,
                  &status.state, &status.threads, &status.started) != 3) {
    return std::nullopt;
  }
  return status;
}

}  // namespace

ProcessId this_process() {
  // /proc may belong to another namespace, where this process has another number.
  std::array<char, 32> self{};
  struct stat name_space {};
  const std::optional<Status> status = read_status(getpid());
  if (!status || readlink("/proc/self", self.data(), self.size() - 1) < 0 ||
      std::strtol(self.data(), nullptr, 10) != getpid() || stat("/proc/self/ns/pid", &name_space) != 0) {
    return {};
  }
  return {name_space.st_ino, status->started, getpid()};
}

bool has_died(const ProcessId &process, const ProcessId &self) {
  if (process.number == 0 || process.name_space != self.name_space) return false;
  const std::optional<Status> status = read_status(process.number);
  // The state is that of the first thread, which may end before the others.
  const bool seems_dead = status ? (status->state == 'Z' && status->threads <= 1) || status->started != process.started
                                 : kill(static_cast<pid_t>(process.number), 0) != 0 && errno == ESRCH;
  if (!seems_dead) return false;
  // A job that has been restored from a checkpoint consists of new processes, so the ids say nothing any more.
  const ProcessId now = this_process();
  return now.number == self.number && now.started == self.started && now.name_space == self.name_space;
}

}  // namespace cohort::shm
