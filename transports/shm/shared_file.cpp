#include "transports/shm/shared_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "support/error.hpp"

namespace cohort::shm {

void raise_errno(const char *action) {
  const int code = errno;
  fail(COHORT_ERR_TRANSPORT, "can't ", action, ": ", std::generic_category().message(code));
}

FileDescriptor::FileDescriptor(int number, const char *action) : number_(number) {
  if (number < 0) raise_errno(action);
}

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) close(number_);
}

uint64_t random_word() {
  uint64_t word = 0;
  if (getrandom(&word, sizeof word, 0) != sizeof word) raise_errno("get random bytes");
  return word;
}

FileDescriptor create_file() {
  return {open("/dev/shm", O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600), "create a file in /dev/shm"};
}

size_t room_for(const FileDescriptor &file) {
  struct statvfs space {};
  if (fstatvfs(file.get(), &space) != 0) raise_errno("measure /dev/shm");
  // A tmpfs with no limit has no blocks to count.
  size_t available = space.f_blocks == 0 ? SIZE_MAX : space.f_bavail * space.f_frsize;
  // Growing past this limit would raise a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0) available = std::min<size_t>(available, limit.rlim_cur);
  return available;
}

void resize(const FileDescriptor &file, size_t bytes) {
  if (ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) raise_errno("size a file in /dev/shm");
}

void reserve(const FileDescriptor &file, size_t offset, size_t bytes) {
  while (fallocate(file.get(), 0, static_cast<off_t>(offset), static_cast<off_t>(bytes)) != 0) {
    if (errno != EINTR) raise_errno("reserve memory in /dev/shm");
  }
}

Mapping::Mapping(const FileDescriptor &file, size_t bytes)
    : data_(static_cast<std::byte *>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0))),
      bytes_(bytes) {
  if (data_ == MAP_FAILED) raise_errno("map a file in /dev/shm");
}

Mapping::~Mapping() { munmap(data_, bytes_); }

}  // namespace cohort::shm
