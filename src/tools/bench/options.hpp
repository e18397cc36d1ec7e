// The command line.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/bench/elements.hpp"
#include "tools/bench/operation.hpp"
#include "tools/bench/values.hpp"

namespace cohort::bench {

enum class Format { table, brief, csv };

struct Options {
  std::vector<const Operation *> operations;
  std::vector<const Type *> types;
  std::vector<const Operator *> operators;
  std::vector<size_t> sizes;
  std::vector<size_t> extents;  // of patterns; if empty, each family's usual ones
  double scale = 1;
  std::vector<Words> filters;  // if there are any, a pattern's cell needs all the words of one
  double seconds = 0;
  size_t most_calls = 128;  // in a run
  cohort_memory_t memory = COHORT_MEMORY_HOST;
  bool in_place = false;
  bool request = false;
  bool drop_in = false;
  bool exact = false;
  std::string tuning_file;  // to write, if any
  Format format = Format::table;
  bool help = false;
  bool version = false;

  // Then all operations are patterns.
  bool times_patterns() const { return operations.front()->family != nullptr; }
};

// Throws a Refusal.
Options parse_options(std::span<const std::string_view> words);

std::string usage();

}  // namespace cohort::bench
