#include "profile/trace_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <system_error>
#include <utility>

#include "profile/event.hpp"
#include "support/error.hpp"

namespace cohort::profile {
namespace {

// Times count from the file's beginning, since a double can't hold the nanoseconds since 1970.
constexpr const char *header_format = "{\"began\":\"%020" PRId64 "\",\"traceEvents\":[";
constexpr const char *header_scan_format = "{\"began\":\"%20" SCNd64;
constexpr long header_bytes = 47;
constexpr std::string_view footer = "\n]}\n";

const int64_t loaded = now();

}  // namespace

TraceFile::TraceFile(std::string path) : path_(std::move(path)) {
  const int fd = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (fd < 0) raise_errno();
  file_.reset(fdopen(fd, "r+"));
  if (file_ == nullptr) {
    close(fd);
    throw std::bad_alloc();
  }
  struct stat status {};
  if (fstat(fd, &status) != 0) raise_errno();
  if (!S_ISREG(status.st_mode))
    fail(COHORT_ERR_ARGUMENT, "COHORT_TRACE is ", in_quotes(path_), "; name a regular file");
  lock();
  adopt();
  flock(fd, LOCK_UN);
}

// Returns the time at which the file was begun. It reads past the stream, whose buffer may be stale.
int64_t TraceFile::adopt() {
  const int fd = fileno(file_.get());
  std::array<char, header_bytes + 1> header{};
  int64_t began = 0;
  if (pread(fd, header.data(), header_bytes, 0) == header_bytes &&
      std::sscanf(header.data(), header_scan_format, &began) == 1 && began >= loaded &&
      began - now() < 60'000'000'000) {
    return began;
  }
  began = now();
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0 || ftruncate(fd, 0) != 0) raise_errno();
  std::fprintf(file_.get(), header_format, began);
  std::fwrite(footer.data(), 1, footer.size(), file_.get());
  if (std::fflush(file_.get()) != 0) raise_errno();
  return began;
}

// Where the file system has no locks, only jobs that end at the same moment are at risk.
void TraceFile::lock() {
  while (flock(fileno(file_.get()), LOCK_EX) != 0 && errno == EINTR) continue;
}

int64_t TraceFile::begin() {
  lock();
  const int64_t origin = adopt();
  if (std::fseek(file_.get(), -static_cast<long>(footer.size()), SEEK_END) != 0) raise_errno();
  is_empty_ = std::ftell(file_.get()) == header_bytes;
  return origin;
}

void TraceFile::write(std::string_view entries) noexcept {
  if (entries.empty()) return;
  if (std::exchange(is_empty_, false)) entries.remove_prefix(1);
  std::fwrite(entries.data(), 1, entries.size(), file_.get());
}

void TraceFile::end() {
  std::fwrite(footer.data(), 1, footer.size(), file_.get());
  if (std::fflush(file_.get()) != 0 || std::ferror(file_.get()) != 0) raise_errno();
}

void TraceFile::raise_errno() const {
  const std::string reason = std::generic_category().message(errno);
  fail(COHORT_ERR_ARGUMENT, "COHORT_TRACE is ", in_quotes(path_), ", which can't be written: ", reason);
}

}  // namespace cohort::profile
