#include "transports/mpi/calls.hpp"

#include <array>

#include "support/error.hpp"

namespace cohort::mpi {

void raise(int code, const char *function) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  PMPI_Error_string(code, text.data(), &length);
  fail(COHORT_ERR_TRANSPORT, function, " failed: ", text.data());
}

int largest_tag() {
  const int *bound = nullptr;
  int is_found = 0;
  check(PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void *>(&bound), &is_found), "MPI_Comm_get_attr");
  return is_found != 0 ? *bound : COHORT_MAX_TAG;
}

bool this_thread_may_call() {
  int level = MPI_THREAD_SINGLE;
  int is_main = 0;
  PMPI_Query_thread(&level);
  return level >= MPI_THREAD_SERIALIZED || (PMPI_Is_thread_main(&is_main) == MPI_SUCCESS && is_main != 0);
}

void Bytes::describe_large(size_t bytes) {
  constexpr size_t block = size_t{1} << 30;
  MPI_Datatype block_type = MPI_DATATYPE_NULL;
  check(PMPI_Type_contiguous(block, MPI_BYTE, &block_type), "MPI_Type_contiguous");
  std::array counts{static_cast<int>(bytes / block), static_cast<int>(bytes % block)};
  std::array offsets{MPI_Aint{0}, static_cast<MPI_Aint>(bytes - bytes % block)};
  std::array<MPI_Datatype, 2> types{block_type, MPI_BYTE};
  MPI_Datatype whole = MPI_DATATYPE_NULL;
  const int code = PMPI_Type_create_struct(2, counts.data(), offsets.data(), types.data(), &whole);
  PMPI_Type_free(&block_type);
  check(code, "MPI_Type_create_struct");
  check(PMPI_Type_commit(&whole), "MPI_Type_commit");
  count_ = 1;
  type_ = whole;
}

size_t message_bytes(const MPI_Status &status) {
  int count = 0;
  check(PMPI_Get_count(&status, MPI_BYTE, &count), "MPI_Get_count");
  if (count != MPI_UNDEFINED) return static_cast<size_t>(count);
  MPI_Count large = 0;
  MPI_Status copy = status;  // SimGrid's prototype lacks the const
  check(PMPI_Get_elements_x(&copy, MPI_BYTE, &large), "MPI_Get_elements_x");
  return static_cast<size_t>(large);
}

}  // namespace cohort::mpi
