#include "pmpi/datatypes.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "pmpi/arithmetic.hpp"
#include "pmpi/failure.hpp"
#include "pmpi/packing.hpp"
#include "pmpi/type_layout.hpp"

namespace cohort::pmpi {
namespace {

// What is known of a derived type, which keeps it in an attribute.
struct Description {
  std::optional<layout::Layout> layout;
  bool is_dense = false;
};
int description_key = MPI_KEYVAL_INVALID;

int forget(MPI_Datatype /*handle*/, int /*key*/, void *description, void * /*state*/) {
  delete static_cast<Description *>(description);
  return MPI_SUCCESS;
}

const Description *known_description(MPI_Datatype handle) {
  Description *description = nullptr;
  int is_known = 0;
  check_mpi(PMPI_Type_get_attr(handle, description_key, static_cast<void *>(&description), &is_known));
  return is_known != 0 ? description : nullptr;
}

// Here is_dense says only that the type has no gaps. Its description adds whether its bytes are in order.
Type measure(MPI_Datatype handle) {
  MPI_Count size = 0, lower_bound = 0, extent = 0, start = 0, span = 0;
  check_mpi(PMPI_Type_size_x(handle, &size));
  check_mpi(PMPI_Type_get_extent_x(handle, &lower_bound, &extent));
  check_mpi(PMPI_Type_get_true_extent_x(handle, &start, &span));
  return {.handle = handle,
          .size = static_cast<size_t>(size),
          .extent = static_cast<MPI_Aint>(extent),
          .start = static_cast<MPI_Aint>(start),
          .is_dense = size == extent && size == span};
}

// Packs an element whose bytes hold their own offsets, one digit at a time. That serves a type with no layout.
bool packs_in_order(const Type &type, MPI_Comm comm) {
  constexpr size_t largest_tried = size_t{1} << 16;
  if (type.size > largest_tried) return false;
  std::vector<std::byte> element(type.size);
  std::vector<std::byte> packed(type.size);
  for (int shift = 0; (type.size - 1) >> shift != 0; shift += 8) {
    for (size_t i = 0; i < type.size; ++i) element[i] = static_cast<std::byte>(i >> shift);
    pack(displaced(element.data(), -type.start), 1, type, packed.data(), comm);
    if (packed != element) return false;
  }
  return true;
}

// NULL for a predefined type.
const Description *description_of(const Type &type, MPI_Comm comm) {
  if (const Description *known = known_description(type.handle)) return known;
  if (is_predefined(combiner_of(type.handle))) return nullptr;
  auto made = std::make_unique<Description>(Description{layout_of(type.handle)});
  made->is_dense = type.is_dense && (made->layout ? made->layout->is_run() : packs_in_order(type, comm));
  // A second thread must not replace the description that a first is using.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const Description *other = known_description(type.handle)) return other;
  check_mpi(PMPI_Type_set_attr(type.handle, description_key, made.get()));
  return made.release();
}

enum Sign { is_signed, is_unsigned };

cohort_dtype_t dtype_of(Family family, Sign sign, size_t size) {
  constexpr unsigned integers = c_integer | other_integer | fortran_logical;
  constexpr struct {
    unsigned families;
    size_t size;
    cohort_dtype_t by_sign[2];
  } table[] = {
      {integers, 1, {COHORT_INT8, COHORT_UINT8}},
      {integers, 2, {COHORT_INT16, COHORT_UINT16}},
      {integers, 4, {COHORT_INT32, COHORT_UINT32}},
      {integers, 8, {COHORT_INT64, COHORT_UINT64}},
      {real, 4, {COHORT_FLOAT32}},
      {real, 8, {COHORT_FLOAT64}},
      {complex, 8, {COHORT_COMPLEX_FLOAT32}},
      {complex, 16, {COHORT_COMPLEX_FLOAT64}},
      {boolean, 1, {COHORT_BOOL}},
      {byte, 1, {COHORT_BYTE}},
  };
  for (const auto &row : table) {
    if ((row.families & family) != 0 && row.size == size) return row.by_sign[sign];
  }
  return 0;
}

// An MPI that lacks a type gives it no handle, or no size.
void learn(Family family, Sign sign, std::initializer_list<MPI_Datatype> handles) {
  for (MPI_Datatype handle : handles) {
    if (handle == MPI_DATATYPE_NULL) continue;
    Type type = measure(handle);
    type.family = family;
    type.dtype = dtype_of(family, sign, type.size);
    if (type.size != 0) datatypes::entry_for(handle) = type;
  }
}

template <class Value, class Index>
void learn_pair(MPI_Datatype handle) {
  if (handle == MPI_DATATYPE_NULL) return;
  Type type = measure(handle);
  if (type.size != sizeof(Value) + sizeof(Index)) return;
  type.family = pair;
  type.dtype = Pairs<Value, Index>::dtype;
  type.pair_format = &Pairs<Value, Index>::format;
  datatypes::entry_for(handle) = type;
}

}  // namespace

void learn_predefined_types() {
  check_mpi(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &description_key, nullptr));

  // The most used types come first, so that a look-up finds them at its first probe.
  learn(real, is_signed, {MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL});
  learn(c_integer, is_signed,
        {MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_SHORT, MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INT16_T, MPI_INT32_T,
         MPI_INT64_T});
  learn(c_integer, is_unsigned,
        {MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UNSIGNED_SHORT, MPI_UNSIGNED_CHAR, MPI_UINT8_T,
         MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T});
  learn(other_integer, is_signed, {MPI_INTEGER, MPI_AINT, MPI_OFFSET, MPI_COUNT});
  learn(complex, is_signed,
        {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX,
         MPI_DOUBLE_COMPLEX});
  learn(boolean, is_signed, {MPI_C_BOOL, MPI_CXX_BOOL});
  learn(fortran_logical, is_signed, {MPI_LOGICAL});
  learn(byte, is_signed, {MPI_BYTE});
  learn(no_number, is_signed, {MPI_CHAR, MPI_CHARACTER, MPI_WCHAR, MPI_PACKED, MPI_LONG_DOUBLE});
#if defined(MPI_INTEGER1) && defined(MPI_INTEGER2) && defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
  learn(other_integer, is_signed, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8});
#endif
#if defined(MPI_REAL4) && defined(MPI_REAL8) && defined(MPI_COMPLEX8) && defined(MPI_COMPLEX16)
  learn(real, is_signed, {MPI_REAL4, MPI_REAL8});
  learn(complex, is_signed, {MPI_COMPLEX8, MPI_COMPLEX16});
#endif
  learn_pair<double, int>(MPI_DOUBLE_INT);
  learn_pair<float, int>(MPI_FLOAT_INT);
  learn_pair<long, int>(MPI_LONG_INT);
  learn_pair<short, int>(MPI_SHORT_INT);
  learn_pair<int, int>(MPI_2INT);
  learn_pair<int, int>(MPI_2INTEGER);
  learn_pair<float, float>(MPI_2REAL);
  learn_pair<double, double>(MPI_2DOUBLE_PRECISION);
}

Type datatypes::examine(MPI_Datatype handle, MPI_Comm comm) {
  Type type = measure(handle);
  if (!type.is_dense || type.size == 0) return type;
  if (const Description *description = description_of(type, comm)) type.is_dense = description->is_dense;
  return type;
}

const layout::Layout *cached_layout_of(const Type &type, MPI_Comm comm) {
  const Description *description = description_of(type, comm);
  return description != nullptr && description->layout ? &*description->layout : nullptr;
}

// For the types of Fortran's selected kinds.
const Type *datatypes::kind_of(MPI_Datatype handle) {
  if (handle == MPI_DATATYPE_NULL) return nullptr;
  const int combiner = combiner_of(handle);
  const Family family = combiner == MPI_COMBINER_F90_INTEGER   ? other_integer
                        : combiner == MPI_COMBINER_F90_REAL    ? real
                        : combiner == MPI_COMBINER_F90_COMPLEX ? complex
                                                               : no_number;
  if (family == no_number) return nullptr;
  const size_t size = measure(handle).size;
  const auto twin =
      std::ranges::find_if(predefined, [&](const Type &type) { return type.family == family && type.size == size; });
  return twin != predefined.end() ? &*twin : nullptr;
}

}  // namespace cohort::pmpi
