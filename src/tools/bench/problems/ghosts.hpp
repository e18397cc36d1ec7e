// The ghosts of an unstructured mesh: copies of doubles that the neighbours own, chosen at random, which follow a
// rank's own in one array. They are either updated from their owners, or added to them.
#pragma once

#include <vector>

#include "tools/bench/problems/problem.hpp"
#include "tools/bench/problems/resources.hpp"

namespace cohort::bench {

struct Mesh {
  size_t ghosts;
  bool sums;
  bool sorted;  // the ghosts of one owner are in the owner's order

  size_t owned() const { return 8 * ghosts; }
};

class Ghosts final : public Problem {
 public:
  Ghosts(const Ranks &ranks, const Mesh &mesh);

  const Mesh &mesh() const { return mesh_; }
  double *owned() const { return data_.data(); }
  double *ghosts() const { return owned() + mesh_.owned(); }
  // The owned values of all ranks are numbered in rank order.
  const std::vector<int64_t> &ghost_ids() const { return ghost_ids_; }

  void fill(unsigned salt) override;
  uint64_t count_wrong(unsigned salt) const override;
  void rewrite() override;

 private:
  void add_share(int step, size_t first, size_t count);
  double value_of(int rank, size_t index, unsigned salt) const;

  const Mesh mesh_;
  Array<double> data_, buffer_;
  std::vector<int64_t> ghost_ids_;
  // The ranks are alike, so entry i is about a neighbour's ghost i: the index of its value here, and that neighbour.
  std::vector<int> given_, given_to_;
  Round round_;
};

}  // namespace cohort::bench
