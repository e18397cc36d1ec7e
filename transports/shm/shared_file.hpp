// Shared memory that never has a name, so that nothing is left behind however the ranks end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace cohort::shm {

// Failures here are thrown as COHORT_ERR_TRANSPORT.

class FileDescriptor {
 public:
  FileDescriptor() = default;
  // From a system call, whose failure it throws.
  FileDescriptor(int number, const char *action);
  FileDescriptor(FileDescriptor &&other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor &operator=(FileDescriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return number_; }

 private:
  int number_ = -1;
};

// Throws with errno's words.
[[noreturn]] void raise_errno(const char *action);

uint64_t random_word();

// An empty file in /dev/shm.
FileDescriptor create_file();
// How large that file could grow.
size_t room_for(const FileDescriptor &file);
void resize(const FileDescriptor &file, size_t bytes);
// Takes the pages now, so that a full file system is an error here and not SIGBUS later.
void reserve(const FileDescriptor &file, size_t offset, size_t bytes);

class Mapping {
 public:
  Mapping(const FileDescriptor &file, size_t bytes);
  ~Mapping();
  Mapping(const Mapping &) = delete;

  std::byte *data() const { return data_; }

 private:
  std::byte *data_;
  size_t bytes_;
};

}  // namespace cohort::shm
