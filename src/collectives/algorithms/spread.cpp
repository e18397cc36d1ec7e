#include "collectives/algorithms/spread.hpp"

#include <algorithm>

namespace cohort::algorithms {
namespace {

class Spreader {
 public:
  Spreader(const Shape &shape, Schedule &out, const Spread &spread)
      : shape_(shape), out_(out), spread_(spread), own_in_send_(spread.own_in_send) {}

  // Sends `count` blocks from `given` on, and receives as many from `taken` on. The first round sends the own block.
  void round(int to, int given, int from, int taken, int count) {
    out_.wait();
    const Place buffer = shape_.rank == spread_.source ? send_buffer : recv_buffer;
    if (to != spread_.source) {
      for_runs(given, count,
               [&](Extent run) { out_.send(to, own_in_send_ ? send_buffer : buffer + run.first, run.count); });
    }
    if (shape_.rank != spread_.source) {
      for_runs(taken, count, [&](Extent run) { out_.recv(from, recv_buffer + run.first, run.count); });
    }
    place_own();
  }

  void place_own() {
    if (!own_in_send_) return;
    const Extent own = spread_.blocks[shape_.rank].times(spread_.unit);
    out_.copy(recv_buffer + own.first, send_buffer, own.count);
    own_in_send_ = false;
  }

 private:
  template <class Visit>
  void for_runs(int first, int count, Visit visit) const {
    const int before_wrap = std::min(count, shape_.size - first);
    visit(spread_.blocks.run(first, first + before_wrap).times(spread_.unit));
    if (before_wrap < count) visit(spread_.blocks.run(0, count - before_wrap).times(spread_.unit));
  }

  const Shape &shape_;
  Schedule &out_;
  const Spread &spread_;
  bool own_in_send_;
};

}  // namespace

void spread_around_ring(const Shape &shape, Schedule &out, const Spread &spread) {
  Spreader spreader(shape, out, spread);
  const auto behind = [&](int distance) { return wrap(shape.rank - distance, shape.size); };
  for (int distance = 1; distance < shape.size; ++distance) {
    spreader.round(behind(-1), behind(distance - 1), behind(1), behind(distance), 1);
  }
  spreader.place_own();
}

void spread_by_doubling(const Shape &shape, Schedule &out, const Spread &spread) {
  Spreader spreader(shape, out, spread);
  for (int held = 1; held < shape.size; held *= 2) {
    const int from = wrap(shape.rank + held, shape.size);
    spreader.round(wrap(shape.rank - held, shape.size), shape.rank, from, from, std::min(held, shape.size - held));
  }
  spreader.place_own();
}

}  // namespace cohort::algorithms
