#include "tools/bench/problems/transposes.hpp"

#include "support/caches.hpp"
#include "support/copy.hpp"

namespace cohort::bench {

Transposes::Transposes(const Ranks &ranks, size_t extent, Order order)
    : Problem(ranks),
      n_(extent),
      planes_(planes(ranks.rank)),
      order_(order),
      input_(slab()),
      result_(slab()),
      outgoing_(slab()),
      incoming_(order == Order::xyz ? 0 : slab()) {
  add_cohort();
  add_alltoallw();
  add_alltoall();
  add_own_block_apart();
}

std::array<size_t, 3> Transposes::result_strides() const {
  if (order_ == Order::xyz) return {planes_ * n_, n_, 1};
  if (order_ == Order::yxz) return {n_, n_ * n_, 1};
  return {1, n_ * n_, n_};
}

void Transposes::add_cohort() {
  const auto first = static_cast<int64_t>(first_plane(ranks_.rank));
  const cohort_box_t has = {{first, 0, 0}, {planes_, n_, n_}, {}, 0};
  cohort_box_t wants = {{0, first, 0}, {n_, planes_, n_}, {}, 0};
  for (size_t axis = 0; axis < 3; ++axis) wants.strides[axis] = static_cast<ptrdiff_t>(result_strides()[axis]);
  require(cohort_pattern_from_boxes(3, &has, 1, &wants, 1, nullptr, 0, ranks_.group, &pattern_));
  add_way("cohort", Means::cohort,
          [this] { ranks_.finish(cohort_exchange, input(), result(), 1, COHORT_COMPLEX_FLOAT64, pattern_); });
}

void Transposes::add_alltoallw() {
  const auto repeated = [this](size_t count, size_t length, size_t stride, MPI_Datatype type) {
    return types_.make(PMPI_Type_create_hvector, static_cast<int>(count), static_cast<int>(length),
                       static_cast<MPI_Aint>(stride * sizeof(Complex)), type);
  };
  // MPI_Alltoallw's own displacements are ints, which count bytes.
  const auto displaced = [this](size_t first, MPI_Datatype type) {
    const auto bytes = static_cast<MPI_Aint>(first * sizeof(Complex));
    return types_.make(PMPI_Type_create_hindexed_block, 1, 1, &bytes, type);
  };
  const auto [x_stride, y_stride, z_stride] = result_strides();
  MPI_Datatype plane = order_ == Order::yzx ? repeated(planes_ * n_, 1, z_stride, MPI_C_DOUBLE_COMPLEX)
                                            : repeated(planes_, n_, y_stride, MPI_C_DOUBLE_COMPLEX);
  std::vector<MPI_Datatype> sent, received;
  std::vector<int> counts;
  for (int rank = 0; rank < ranks_.size; ++rank) {
    const size_t first = first_plane(rank);
    sent.push_back(displaced(first * n_, repeated(planes_, planes(rank) * n_, n_ * n_, MPI_C_DOUBLE_COMPLEX)));
    received.push_back(displaced(first * x_stride, order_ == Order::xyz
                                                       ? repeated(1, block_size(rank), 0, MPI_C_DOUBLE_COMPLEX)
                                                       : repeated(planes(rank), 1, x_stride, plane)));
    counts.push_back(block_size(rank) > 0 ? 1 : 0);
  }
  add_way("alltoallw", Means::datatypes, [this, sent, received, counts, zeros = std::vector<int>(ranks_.size)] {
    PMPI_Alltoallw(input(), counts.data(), zeros.data(), sent.data(), result(), counts.data(), zeros.data(),
                   received.data(), MPI_COMM_WORLD);
  });
}

void Transposes::add_alltoall() {
  std::vector<int> counts, starts;
  for (int rank = 0; rank < ranks_.size; ++rank) {
    counts.push_back(static_cast<int>(block_size(rank)));
    starts.push_back(static_cast<int>(block_start(rank)));
  }
  add_way("hand-alltoall", Means::hand, [this, counts, starts] {
    for (int rank = 0; rank < ranks_.size; ++rank) pack(rank);
    if (n_ % ranks_.size == 0) {
      PMPI_Alltoall(outgoing_.data(), counts[0], MPI_C_DOUBLE_COMPLEX, landing(), counts[0], MPI_C_DOUBLE_COMPLEX,
                    MPI_COMM_WORLD);
    } else {
      PMPI_Alltoallv(outgoing_.data(), counts.data(), starts.data(), MPI_C_DOUBLE_COMPLEX, landing(), counts.data(),
                     starts.data(), MPI_C_DOUBLE_COMPLEX, MPI_COMM_WORLD);
    }
    for (int rank = 0; rank < ranks_.size; ++rank) unpack(rank);
  });
}

void Transposes::add_own_block_apart() {
  std::vector<int> others;
  for (int step = 1; step < ranks_.size; ++step) {
    const int rank = others.emplace_back((ranks_.rank + step) % ranks_.size);
    round_.add_receive(landing() + block_start(rank), block_size(rank), MPI_C_DOUBLE_COMPLEX, rank, 0);
    round_.add_send(&outgoing_[block_start(rank)], block_size(rank), MPI_C_DOUBLE_COMPLEX, rank, 0);
  }
  add_way("hand-own-apart", Means::hand, [this, others] {
    round_.start_receives();
    for (const int rank : others) pack(rank);
    round_.start_sends();
    round_.wait();
    place(ranks_.rank, input() + first_plane(ranks_.rank) * n_, n_ * n_);
    for (const int rank : others) unpack(rank);
  });
}

void Transposes::pack(int to) const {
  const size_t row = planes(to) * n_;
  copy_rows(&outgoing_[block_start(to)], row, input() + first_plane(to) * n_, n_ * n_, planes_, row, Stores::cached);
}

void Transposes::unpack(int from) const {
  if (landing() != result()) place(from, landing() + block_start(from), planes_ * n_);
}

void Transposes::place(int from, const Complex *block, size_t x_stride) const {
  const std::array<size_t, 3> strides = result_strides();
  const size_t first = first_plane(from) * strides[0];
  // A streaming store of part of a cache line is far slower than a cached one.
  const bool whole_lines = (n_ | first) % 4 == 0;
  const Stores stores =
      whole_lines && slab() * sizeof(Complex) >= Caches().uncached_result ? Stores::streaming : Stores::cached;
  Complex *const to = result() + first;
  if (order_ == Order::xyz) {
    copy_rows(to, strides[0], block, x_stride, planes(from), planes_ * n_, stores);
  } else if (order_ == Order::yzx) {
    transpose_rows(to, n_, block, x_stride, planes(from), planes_ * n_, stores);
  } else {
    for (size_t x = 0; x < planes(from); ++x) {
      copy_rows(to + x * strides[0], strides[1], block + x * x_stride, n_, planes_, n_, stores);
    }
  }
  finish_stores();
}

// An element holds its place in the whole cube, and the salt.
void Transposes::fill(unsigned salt) {
  const auto first = static_cast<int64_t>(first_plane(ranks_.rank) * n_ * n_);
  for (int64_t i = 0, count = static_cast<int64_t>(slab()); i < count; ++i) {
    input_[i] = {static_cast<double>(first + i), static_cast<double>(salt + 1)};
  }
}

uint64_t Transposes::count_wrong(unsigned salt) const {
  struct Axis {
    size_t extent, step;  // the step is in the whole cube
  };
  const Axis x{n_, n_ * n_}, y{planes_, n_}, z{n_, 1};
  const auto [slow, middle, fast] = order_ == Order::xyz   ? std::array{x, y, z}
                                    : order_ == Order::yxz ? std::array{y, x, z}
                                                           : std::array{y, z, x};
  const Complex *element = result();
  uint64_t wrong = 0;
  for (size_t i = 0; i < slow.extent; ++i) {
    for (size_t j = 0; j < middle.extent; ++j) {
      size_t place = first_plane(ranks_.rank) * y.step + i * slow.step + j * middle.step;
      for (size_t k = 0; k < fast.extent; ++k, ++element, place += fast.step) {
        wrong += element->real != static_cast<double>(place) || element->imaginary != salt + 1 ? 1 : 0;
      }
    }
  }
  return wrong;
}

void Transposes::rewrite() {
  constexpr size_t fits_no_cache = size_t{64} << 20;
  if (slab() * sizeof(Complex) < fits_no_cache) store_again(reinterpret_cast<double *>(input()), 2 * slab());
}

namespace {

std::vector<Cell> cells_of(size_t extent, int ranks) {
  const size_t slab_bytes = (extent + ranks - 1) / ranks * extent * extent * sizeof(Complex);
  std::vector<Cell> cells;
  for (const auto &[order, name] : {std::pair{Order::xyz, "xyz"}, {Order::yxz, "yxz"}, {Order::yzx, "yzx"}}) {
    cells.push_back({concat(name, " n=", extent), 4 * slab_bytes, [extent, order = order](const Ranks &all) {
                       return std::make_unique<Transposes>(all, extent, order);
                     }});
  }
  return cells;
}

constexpr size_t usual_extents[] = {64, 256};

}  // namespace

const CellFamily transposes = {usual_extents, 1024, cells_of};

}  // namespace cohort::bench
