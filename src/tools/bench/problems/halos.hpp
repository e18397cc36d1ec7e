// The halo of a periodic 3-D grid of doubles, which is cut into cubes along one axis.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "tools/bench/problems/block.hpp"
#include "tools/bench/problems/loops.hpp"
#include "tools/bench/problems/problem.hpp"
#include "tools/bench/problems/resources.hpp"

namespace cohort::bench {

class Halos final : public Problem {
 public:
  Halos(const Ranks &ranks, const Block &block);
  ~Halos() override { cohort_plan_destroy(&plan_); }

  const Block &block() const { return block_; }
  double *data() const { return data_.data(); }

  void fill(unsigned salt) override;
  uint64_t count_wrong(unsigned salt) const override;
  void rewrite() override;

 private:
  void add_cohort();
  void add_subarrays(std::string_view name, const std::vector<Phase> &phases);
  void add_hand(std::string_view name, const std::vector<Phase> &phases, int messages);
  void add_planes_in_place();

  void add_messages(Round &round, std::span<const Regions> all, int lower, int upper);
  MPI_Datatype subarray(size_t first, const Regions &regions);
  TwoBoxes in_array(const std::array<size_t, 2> &first) const;
  void copy_locally(const Phase &phase) const;
  void pack(const Phase &phase) const;
  void unpack(const Phase &phase) const;
  template <class Visitor>
  void visit_shell(unsigned salt, Visitor visitor) const;

  const Block block_;
  const std::vector<Phase> at_once_, by_axis_;
  const size_t face_;  // the cells that go to one neighbour
  Array<double> data_, outgoing_, incoming_;
  cohort_plan_t plan_ = nullptr;
  Datatypes types_;
  std::deque<Round> rounds_;
  int tags_ = 0;
};

}  // namespace cohort::bench
