#include "profile/trace_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <system_error>
#include <utility>

#include "support/error.hpp"
#include "support/hash.hpp"

namespace cohort::profile {
namespace {

// Times count from the file's beginning, since a double can't hold the nanoseconds since 1970.
constexpr const char *header_format = "{\"began\":\"%020" PRId64 "\",\"traceEvents\":[";
constexpr const char *header_scan_format = "{\"began\":\"%20" SCNd64;
constexpr long header_bytes = 47;
constexpr std::string_view footer = "\n]}\n";

const int64_t loaded = now();

// Where the file system has no locks, only groups that end at the same moment are at risk.
class Lock {
 public:
  explicit Lock(std::FILE *file) : fd_(fileno(file)) {
    while (flock(fd_, LOCK_EX) != 0 && errno == EINTR) continue;
  }
  Lock(const Lock &) = delete;
  ~Lock() { flock(fd_, LOCK_UN); }

 private:
  int fd_;
};

// Of the UTF-8 character at the start, which is not ASCII; 0 if it is malformed.
size_t character_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  const unsigned lead = byte(0);
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const unsigned lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

std::string json_string(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result = "\"";
  while (!text.empty()) {
    const auto code = static_cast<unsigned char>(text[0]);
    const size_t length = code < 0x80 ? 1 : character_length(text);
    if (code < 0x20 || code == '"' || code == '\\') {
      result += {'\\', 'u', '0', '0', digits[code >> 4], digits[code & 15]};
    } else {
      result += length != 0 ? text.substr(0, length) : "\\ufffd";
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result + '"';
}

// Not through printf's %f, whose decimal point follows the program's locale.
std::string microseconds(int64_t nanoseconds) {
  const int64_t size = std::abs(nanoseconds);
  return concat(nanoseconds < 0 ? "-" : "", size / 1000, ".", concat(1000 + size % 1000).substr(1));
}

std::string naming(const char *kind, const std::string &place, const std::string &name) {
  return concat(R"({"ph":"M","name":")", kind, "\",", place, R"(,"args":{"name":)", json_string(name), "}}");
}

std::string slice(const Event &event, const std::string &place, int64_t origin) {
  return concat(R"({"ph":"X","name":")", row_name(row_of(event.signature)), "\",", place, R"(,"ts":)",
                microseconds(event.start - origin), R"(,"dur":)", microseconds(event.duration), R"(,"args":{"number":)",
                event.signature.sequence, R"(,"call":)", json_string(progress::describe(event.signature)),
                R"(,"bytes":)", event.bytes, R"(,"transport":)", json_string(event.transport.data()), "}}");
}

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
  const Lock lock(file_.get());
  adopt();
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

void TraceFile::append(const std::string &tag, int64_t began, const bootstrap::PeerTable &peers,
                       std::span<const Track> tracks) {
  std::FILE *file = file_.get();
  const Lock lock(file);
  const int64_t origin = adopt();
  if (std::fseek(file, -static_cast<long>(footer.size()), SEEK_END) != 0) raise_errno();
  const char *separator = std::ftell(file) == header_bytes ? "\n" : ",\n";
  const auto write = [&](const std::string &entry) {
    std::fputs(std::exchange(separator, ",\n"), file);
    std::fputs(entry.c_str(), file);
  };
  for (size_t rank = 0; rank < tracks.size(); ++rank) {
    const auto &[events, dropped] = tracks[rank];
    const auto member = static_cast<int>(rank);
    if (events.empty()) continue;
    const uint64_t thread =
        digest_of(std::array<uint64_t, 2>{peers.process_of(member), static_cast<uint64_t>(began)}) >> 33;
    const std::string place = concat("\"pid\":", peers.world_rank_of(member), ",\"tid\":", thread);
    write(naming("process_name", place, concat("rank ", peers.world_rank_of(member), " on ", peers.host_of(member))));
    write(naming("thread_name", place,
                 concat(tag.empty() ? "group" : tag, ", rank ", rank, " of ", tracks.size(),
                        dropped != 0 ? concat(", without its first ", dropped, " calls") : "")));
    for (const Event &event : events) write(slice(event, place, origin));
  }
  std::fwrite(footer.data(), 1, footer.size(), file);
  if (std::fflush(file) != 0 || std::ferror(file) != 0) raise_errno();
}

void TraceFile::raise_errno() const {
  const std::string reason = std::generic_category().message(errno);
  fail(COHORT_ERR_ARGUMENT, "COHORT_TRACE is ", in_quotes(path_), ", which can't be written: ", reason);
}

}  // namespace cohort::profile
