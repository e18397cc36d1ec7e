// A cube of complex doubles goes from slabs of x, stored [x][y][z], to slabs of y, as in a 3-D FFT.
#pragma once

#include <array>
#include <vector>

#include "tools/bench/problems/loops.hpp"
#include "tools/bench/problems/problem.hpp"
#include "tools/bench/problems/resources.hpp"

namespace cohort::bench {

// Of the result's axes, the slowest first.
enum class Order { xyz, yxz, yzx };

class Transposes final : public Problem {
 public:
  Transposes(const Ranks &ranks, size_t extent, Order order);

  size_t extent() const { return n_; }
  Order order() const { return order_; }
  Complex *input() const { return input_.data(); }
  Complex *result() const { return result_.data(); }

  void fill(unsigned salt) override;
  uint64_t count_wrong(unsigned salt) const override;
  void rewrite() override;

 private:
  // A rank's slab has the same planes before and after, along x and then along y.
  size_t first_plane(int rank) const { return n_ * rank / ranks_.size; }
  size_t planes(int rank) const { return first_plane(rank + 1) - first_plane(rank); }
  size_t slab() const { return planes_ * n_ * n_; }
  // The block for or from a rank, in a packed buffer. It is stored [x][y][z].
  size_t block_start(int rank) const { return first_plane(rank) * planes_ * n_; }
  size_t block_size(int rank) const { return planes(rank) * planes_ * n_; }
  std::array<size_t, 3> result_strides() const;  // of x, y and z

  void add_cohort();
  void add_alltoallw();
  void add_alltoall();
  void add_own_block_apart();

  Complex *landing() const { return order_ == Order::xyz ? result() : incoming_.data(); }
  void pack(int to) const;
  void place(int from, const Complex *block, size_t x_stride) const;
  void unpack(int from) const;

  const size_t n_;
  const size_t planes_;
  const Order order_;
  Array<Complex> input_, result_, outgoing_, incoming_;
  Datatypes types_;
  Round round_;
};

}  // namespace cohort::bench
