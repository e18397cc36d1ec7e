#include "collectives/algorithms/catalogue.hpp"
#include "collectives/algorithms/layout.hpp"

namespace cohort::algorithms {

void barrier_dissemination(const Shape &shape, Schedule &out) {
  for (int distance = 1; distance < shape.size; distance *= 2) {
    out.wait();
    out.send(wrap(shape.rank + distance, shape.size), send_buffer, 0);
    out.recv(wrap(shape.rank - distance, shape.size), recv_buffer, 0);
  }
}

}  // namespace cohort::algorithms
