// The steps that all operations on nested values share.
#pragma once

#include "support/sized.hpp"
#include "values/operations.hpp"
#include "values/result.hpp"

namespace cohort::values {

enum Operation : uint64_t { scattering = 1, gathering, replicating, summing };

// The first step, which also compares the ranks' calls. Any axis that an array can have fits 16 bits.
template <class Step>
void begin(Members &members, Operation operation, int root, int axis, Step step) {
  const auto checked_step = [&] {
    members.prepare();
    if ((root < 0 || static_cast<size_t>(root) >= members.size()) &&
        (operation != gathering || root != COHORT_EVERYONE)) {
      fail(COHORT_ERR_ARGUMENT, "root is ", root, ", but the members are 0 to ", members.size() - 1);
    }
    step();
  };
  members.agree(checked_step,
                operation << 48 | uint64_t{static_cast<uint16_t>(axis)} << 32 | static_cast<uint32_t>(root));
}

inline Options checked(const Options *given) {
  const Options options = read_options(given);
  const int cut = enum_value(options.cut);
  const int memory = enum_value(options.memory);
  if (cut < 0 || cut > COHORT_CUT_SIZES)
    fail(COHORT_ERR_ARGUMENT, "the option \"cut\" is ", cut, ", which is no cohort_cut_t");
  if (memory < 0 || memory > COHORT_MEMORY_DEVICE) {
    fail(COHORT_ERR_ARGUMENT, "the option \"memory\" is ", memory, ", which is no cohort_memory_t");
  }
  return options;
}

// The program gets all of them or none. Its variables are written last, since they may also hold the inputs.
class Results {
 public:
  Results(Members &members, cohort_value_t **outputs) : members_(members), outputs_(outputs) {}
  Results(const Results &) = delete;
  ~Results() {
    for (size_t i = 0; outputs_ != nullptr && i < members_.locals(); ++i)
      outputs_[i] = is_done_ ? made_[i].release() : nullptr;
  }

  void prepare(const char *name) {
    required(outputs_, name);
    made_.resize(members_.locals());
    payloads.resize(members_.locals());
  }
  template <class... Arguments>
  const Result &make(size_t local, Arguments &&...arguments) {
    made_[local] = std::make_unique<Result>(std::forward<Arguments>(arguments)...);
    payloads[local] = made_[local]->payload();
    return *made_[local];
  }
  // Runs a transfer that lands straight in the payloads.
  template <class Transfer>
  void fill(Transfer transfer) {
    try {
      transfer();
    } catch (...) {
      for (const std::unique_ptr<Result> &result : made_) result->quarantine_payload();
      throw;
    }
  }
  void hand_over() {
    members_.agree([] {});
    is_done_ = true;
  }

  std::vector<gpu::Pointer> payloads;

 private:
  Members &members_;
  cohort_value_t **outputs_;
  std::vector<std::unique_ptr<Result>> made_;
  bool is_done_ = false;
};

inline std::vector<Index> arrays_of(const Schema &schema) {
  std::vector<Index> arrays;
  for (Index index = 0; index < schema.nodes.size(); ++index) {
    if (schema.nodes[index].is_array()) arrays.push_back(index);
  }
  return arrays;
}

inline std::vector<Tree> read_all(Members &members, const cohort_value_t *const *values, const char *name) {
  required(values, name);
  std::vector<Tree> trees(members.locals());
  for (size_t i = 0; i < trees.size(); ++i) trees[i] = members.read(values[i], members.local(i));
  return trees;
}

}  // namespace cohort::values
