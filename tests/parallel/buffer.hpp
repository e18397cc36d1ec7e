// Buffers that the suites reach only by copying, so that they can lie in memory that the host can't touch.
#pragma once

#include <string>

#include "tests/parallel/job.hpp"
#include "tests/support/oracle.hpp"

#define HOLDS(array, ...) (array).expect(TEST_PLACE(__LINE__) #array, {__VA_ARGS__})

namespace cohort::test {

struct Memory {
  cohort_memory_t kind;
  void *(*allocate)(size_t bytes);
  void (*release)(void *address);
  void (*upload)(void *to, const void *host, size_t bytes);
  void (*download)(void *host, const void *from, size_t bytes);
};

extern const Memory host_memory;
// Where new buffers go.
extern const Memory *buffer_memory;

// Lies between guard bytes, which every read checks.
class Buffer {
 public:
  // `skew` moves the start off the allocator's alignment.
  explicit Buffer(const Bytes &contents, size_t skew = 0);
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer() { memory_.release(base_); }

  std::byte *data() const { return base_ + lead_; }
  Bytes read() const;
  void write(const Bytes &contents) const { memory_.upload(data(), contents.data(), size_); }
  void expect_bytes(const std::string &name, const Bytes &wanted) const;

 private:
  const Memory &memory_ = *buffer_memory;
  size_t lead_;
  size_t size_;
  std::byte *base_;
};

// A buffer of numbers.
class Array : public Buffer {
 public:
  Array(std::initializer_list<double> values, cohort_dtype_t dtype = COHORT_INT32)
      : Buffer(encode(dtype, values)), dtype_(dtype) {}

  std::byte *at(size_t index) const { return data() + index * size_of(dtype_); }
  void expect(const char *name, std::initializer_list<double> wanted) const {
    expect_bytes(name, encode(dtype_, wanted));
  }

 private:
  cohort_dtype_t dtype_;
};

// `bytes` bytes of the endless repetition of `tile`, from byte `first` on.
Bytes repeated(const Bytes &tile, size_t bytes, size_t first = 0);

Bytes random_bytes(size_t bytes, uint64_t seed);

}  // namespace cohort::test
