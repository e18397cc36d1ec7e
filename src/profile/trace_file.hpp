// The file of COHORT_TRACE. Where a program has several jobs, they add to it in turn, and each leaves whole JSON.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace cohort::profile {

// Its failures are COHORT_ERR_ARGUMENT.
class TraceFile {
 public:
  // Empties the file, unless it was begun during this process's life.
  explicit TraceFile(std::string path);

  // Locks the file until this object is destroyed. Returns the time from which the entries count.
  int64_t begin();
  // A piece of a stream of entries, each of which begins with a comma. Only end() tells of a failure.
  void write(std::string_view entries) noexcept;
  void end();

 private:
  struct Close {
    void operator()(std::FILE *file) const { std::fclose(file); }
  };

  void lock();
  int64_t adopt();
  [[noreturn]] void raise_errno() const;

  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
  bool is_empty_ = true;
};

}  // namespace cohort::profile
