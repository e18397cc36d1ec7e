#include "profile/tree.hpp"

#include "progress/waiting.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::profile {
namespace {

using mpi::check;

MPI_Status complete(MPI_Request &request) {
  MPI_Status status{};
  progress::wait_until([&] {
    int done = 0;
    check(PMPI_Test(&request, &done, &status), "MPI_Test");
    return done != 0;
  });
  return status;
}

}  // namespace

Tree::~Tree() {
  if (comm_ != MPI_COMM_NULL) PMPI_Comm_free(&comm_);
}

void Tree::connect(MPI_Comm comm) {
  MPI_Comm copy = MPI_COMM_NULL;
  check(PMPI_Comm_dup(comm, &copy), "MPI_Comm_dup");
  comm_ = copy;
  PMPI_Comm_rank(comm_, &rank_);
  PMPI_Comm_size(comm_, &size_);
}

void Tree::barrier() {
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Ibarrier(comm_, &request), "MPI_Ibarrier");
  complete(request);
}

void Tree::broadcast(int64_t &value) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Ibcast(&value, 1, MPI_INT64_T, 0, comm_, &request), "MPI_Ibcast");
  complete(request);
}

void Tree::send(std::string_view bytes) {
  for (size_t first = 0; first < bytes.size(); first += buffer_.size()) send_piece(bytes.substr(first, buffer_.size()));
}

void Tree::end_stream() { send_piece({}); }

void Tree::send_piece(std::string_view piece) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Issend(piece.data(), static_cast<int>(piece.size()), MPI_BYTE, rank_ & (rank_ - 1), 0, comm_, &request),
        "MPI_Issend");
  complete(request);
}

std::string_view Tree::receive_from(int child) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Irecv(buffer_.data(), static_cast<int>(buffer_.size()), MPI_BYTE, child, 0, comm_, &request), "MPI_Irecv");
  return {buffer_.data(), mpi::message_bytes(complete(request))};
}

}  // namespace cohort::profile
