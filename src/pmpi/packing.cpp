#include "pmpi/packing.hpp"

#include <algorithm>
#include <climits>
#include <mutex>

#include "pmpi/failure.hpp"

namespace cohort::pmpi {
namespace {

constexpr size_t most_at_once = INT_MAX;

class TemporaryType {
 public:
  template <class Constructor, class... Arguments>
  explicit TemporaryType(Constructor constructor, Arguments... arguments) {
    check_mpi(constructor(arguments..., &handle_));
    PMPI_Type_commit(&handle_);
  }
  TemporaryType(const TemporaryType &) = delete;
  ~TemporaryType() { PMPI_Type_free(&handle_); }

  MPI_Datatype get() const { return handle_; }

 private:
  MPI_Datatype handle_ = MPI_DATATYPE_NULL;
};

TemporaryType run_of(size_t bytes) {
  constexpr size_t piece_bytes = size_t{1} << 30;
  const TemporaryType piece(PMPI_Type_contiguous, static_cast<int>(piece_bytes), MPI_BYTE);
  const int counts[] = {static_cast<int>(bytes / piece_bytes), static_cast<int>(bytes % piece_bytes)};
  const MPI_Aint starts[] = {0, static_cast<MPI_Aint>(bytes - bytes % piece_bytes)};
  const MPI_Datatype types[] = {piece.get(), MPI_BYTE};
  return TemporaryType(PMPI_Type_create_struct, 2, counts, starts, types);
}

// One element can be too large for MPI_Pack, but not for a message to oneself.
void send_to_self(const void *from, MPI_Datatype from_type, void *to, MPI_Datatype to_type) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  MPI_Comm self = MPI_COMM_NULL;
  check_mpi(PMPI_Comm_split(MPI_COMM_SELF, 0, 0, &self));
  const int code = PMPI_Sendrecv(from, 1, from_type, 0, 0, to, 1, to_type, 0, 0, self, MPI_STATUS_IGNORE);
  PMPI_Comm_free(&self);
  check_mpi(code);
}

// Calls convert(elements, count, type, offset in the packed bytes, bytes) for runs of elements whose size fits an int,
// or for single ones.
template <class Converter>
void in_runs(const void *elements, size_t count, const Type &type, Converter convert) {
  if (type.size == 0) return;
  const size_t longest = std::max<size_t>(most_at_once / type.size, 1);
  for (size_t first = 0; first < count; first += longest) {
    const size_t length = std::min(longest, count - first);
    std::byte *run = displaced(elements, static_cast<MPI_Aint>(first) * type.extent);
    if (run != MPI_BOTTOM) {
      convert(run, static_cast<int>(length), type.handle, first * type.size, length * type.size);
      continue;
    }
    // MPICH's MPI_Pack refuses MPI_BOTTOM, so count from another address.
    std::byte *origin = displaced(run, type.start);
    const MPI_Aint back = -type.start;
    const TemporaryType shifted(PMPI_Type_create_hindexed_block, 1, static_cast<int>(length), &back, type.handle);
    convert(origin, 1, shifted.get(), first * type.size, length * type.size);
  }
}

}  // namespace

OwnedBytes allocate_bytes(size_t count, size_t size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) throw std::bad_alloc();
  return std::make_unique_for_overwrite<std::byte[]>(bytes);
}

void pack(const void *elements, size_t count, const Type &type, std::byte *packed, MPI_Comm comm) {
  in_runs(elements, count, type, [&](void *run, int length, MPI_Datatype handle, size_t offset, size_t bytes) {
    if (bytes > most_at_once) return send_to_self(run, handle, packed + offset, run_of(bytes).get());
    int position = 0;
    check_mpi(PMPI_Pack(run, length, handle, packed + offset, static_cast<int>(bytes), &position, comm));
  });
}

void unpack(const std::byte *packed, void *elements, size_t count, const Type &type, MPI_Comm comm) {
  in_runs(elements, count, type, [&](void *run, int length, MPI_Datatype handle, size_t offset, size_t bytes) {
    if (bytes > most_at_once) return send_to_self(packed + offset, run_of(bytes).get(), run, handle);
    int position = 0;
    check_mpi(PMPI_Unpack(packed + offset, static_cast<int>(bytes), &position, run, length, handle, comm));
  });
}

void move_to_start(void *buffer, size_t offset, size_t bytes, MPI_Comm comm) {
  if (offset == 0) return;
  const Type &type = datatypes::entry_for(MPI_BYTE);
  std::array<std::byte, 16384> piece;
  for (size_t done = 0; done < bytes; done += piece.size()) {
    const size_t length = std::min(piece.size(), bytes - done);
    std::byte *to = static_cast<std::byte *>(buffer) + done;
    pack(to + offset, length, type, piece.data(), comm);
    unpack(piece.data(), to, length, type, comm);
  }
}

}  // namespace cohort::pmpi
