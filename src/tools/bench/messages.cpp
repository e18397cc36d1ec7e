#include <array>

#include "tools/bench/workload.hpp"

namespace cohort::bench {
namespace {

constexpr int tag = 0;

Role around_ring(int rank, int size, size_t /*turn*/) {
  return {true, true, (rank + size - 1) % size, (rank + 1) % size};
}

// Ranks 0 and 1, 2 and 3 and so on take turns to send. An odd rank out sits still.
Role back_and_forth(int rank, int size, size_t turn) {
  const int partner = rank ^ 1;
  const bool sends = (turn + rank) % 2 == 0;
  return {partner < size && sends, partner < size && !sends, partner, partner};
}

double whole(double /*size*/) { return 1; }

cohort_result_t shift(const Call &c, const Arguments &a) {
  return finish(a, cohort_sendrecv, c.send, a.count, c.role.to, c.recv, a.count, c.role.from, a.dtype, tag, nullptr);
}

void shift_mpi(const Call &c, const Arguments &a) {
  if (a.request) {
    std::array<MPI_Request, 2> requests{};
    std::array<MPI_Status, 2> statuses{};
    PMPI_Irecv(c.recv, a.mpi_count, a.mpi_type, c.role.from, tag, MPI_COMM_WORLD, &requests[0]);
    PMPI_Isend(c.send, a.mpi_count, a.mpi_type, c.role.to, tag, MPI_COMM_WORLD, &requests[1]);
    PMPI_Waitall(requests.size(), requests.data(), statuses.data());
  } else {
    PMPI_Sendrecv(c.send, a.mpi_count, a.mpi_type, c.role.to, tag, c.recv, a.mpi_count, a.mpi_type, c.role.from, tag,
                  MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

cohort_result_t one_way(const Call &c, const Arguments &a) {
  if (c.role.sends) return finish(a, cohort_send, c.send, a.count, a.dtype, c.role.to, tag);
  if (c.role.receives) return finish(a, cohort_recv, c.recv, a.count, a.dtype, c.role.from, tag, nullptr);
  return COHORT_SUCCESS;
}

void one_way_mpi(const Call &c, const Arguments &a) {
  const auto receive = [](auto... leading) { PMPI_Recv(leading..., MPI_STATUS_IGNORE); };
  if (c.role.sends) finish_mpi(a, PMPI_Send, PMPI_Isend, c.send, a.mpi_count, a.mpi_type, c.role.to, tag);
  if (c.role.receives) finish_mpi(a, receive, PMPI_Irecv, c.recv, a.mpi_count, a.mpi_type, c.role.from, tag);
}

constexpr Operation operations[] = {
    {"sendrecv", 0, never_in_place, around_ring, whole, shift, shift_mpi},
    {"pingpong", 0, never_in_place | needs_partner, back_and_forth, whole, one_way, one_way_mpi},
    {"halo", 0, never_in_place | needs_partner, nullptr, whole, nullptr, nullptr, halo_plan},
    {"overlap", 0, never_in_place | needs_partner, nullptr, whole, nullptr, nullptr, overlapped_halo},
    {"pending", 0, never_in_place | needs_partner | counts_requests, nullptr, whole, nullptr, nullptr,
     test_among_pending},
    {"batch", 0, no_data, nullptr, whole, nullptr, nullptr, batch_of_scalars},
    {"plan", 0, no_data, nullptr, whole, nullptr, nullptr, plan_of_scalars},
    {"replicate", 0, never_in_place | takes_no_request, nullptr, whole, nullptr, nullptr, replication},
};

constexpr Operation of_family(std::string_view name, const CellFamily &family) {
  return {name, 0, never_in_place, nullptr, whole, nullptr, nullptr, nullptr, &family};
}

constexpr Operation patterns[] = {
    of_family("halo3d", halos_with_corners), of_family("faces", halos_of_two_faces),
    of_family("ghosts", ghost_exchanges),    of_family("transpose", transposes),
    of_family("migration", migrations),
};

}  // namespace

std::span<const Operation> message_operations() { return operations; }
std::span<const Operation> pattern_operations() { return patterns; }

}  // namespace cohort::bench
