// Who gives which bytes to whom in one call, with its collective known to the compiler.
#pragma once

#include <cstddef>

#include "cohort_transport.h"
#include "transports/shm/collectives/dataflow.hpp"
#include "transports/shm/collectives/segment_layout.hpp"

namespace cohort::shm {

// In units: elements in a reduction, otherwise bytes.
struct Range {
  size_t begin, length;
};

// A writer copies data into shared memory, and a reader takes it out. In a `sliced` reduction (see chunked.hpp) every
// rank does both, whatever the collective.
template <int collective, bool sliced = false>
class CallView {
 public:
  static constexpr Dataflow dataflow = dataflow_of(collective);
  static constexpr Flow flow = sliced ? Flow::everyone : dataflow.flow;

  CallView(const cohort_call_t &call, int rank, int size) : call(call), rank(rank), size(size) {}

  size_t unit() const { return dataflow.folds ? call.element_size : 1; }
  size_t units(size_t count) const { return dataflow.folds ? count : count * call.element_size; }

  bool writes() const {
    if (flow == Flow::from_root) return rank == call.root;
    if (flow == Flow::to_root) return rank != call.root;
    return flow == Flow::everyone || rank != size - 1;
  }
  size_t parts() const { return dataflow.parted ? static_cast<size_t>(size) - 1 : 1; }
  static size_t part_of(int reader, int writer) { return dataflow.parted ? part_for(reader, writer) : 0; }

  // The ranks that this one reads from, which may include itself.
  int first_source() const { return flow == Flow::from_root ? call.root : 0; }
  int end_of_sources() const {
    if (flow == Flow::from_root) return call.root + 1;
    if (flow == Flow::to_root) return rank == call.root ? size : 0;
    return flow == Flow::everyone ? size : flow == Flow::up_to_self ? rank + 1 : rank;
  }
  bool is_source(int other) const { return other >= first_source() && other < end_of_sources(); }
  bool reads_from_all() const { return end_of_sources() - first_source() + (is_source(rank) ? 0 : 1) == size; }

  // Whether ping-pong buffers can serve: every two ranks exchange parts of one size, which no third rank reads.
  bool can_ping_pong() const {
    return flow == Flow::everyone && !sliced && !dataflow.varies &&
           size <= (dataflow.parted ? Geometry::most_ping_pong_ranks : 2);
  }

  // Where a reader's block lies in the send buffer, and a writer's block in the receive buffer.
  Range block_for(int reader) const { return block(dataflow.parted, call.send_counts, call.send_offsets, reader); }
  Range block_from(int writer) const { return block(dataflow.placed, call.recv_counts, call.recv_offsets, writer); }

  const std::byte *send(size_t at) const { return static_cast<const std::byte *>(call.send) + at * unit(); }
  std::byte *recv(size_t at) const { return static_cast<std::byte *>(call.recv) + at * unit(); }

 protected:
  const cohort_call_t &call;
  const int rank;
  const int size;

 private:
  Range block(bool per_rank, const size_t *counts, const size_t *offsets, int other) const {
    if (!per_rank) return {0, units(call.count)};
    if (dataflow.varies) return {units(offsets[other]), units(counts[other])};
    return {units(call.count) * static_cast<size_t>(other), units(call.count)};
  }
};

}  // namespace cohort::shm
