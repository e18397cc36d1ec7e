// MPI's predefined operators and its pairs of a value and an index, in Cohort's terms.
#pragma once

#include <bit>
#include <cstring>
#include <type_traits>

#include "pmpi/datatypes.hpp"

namespace cohort::pmpi {
namespace arithmetic {

struct Operator {
  MPI_Op handle;
  unsigned families;
  cohort_op_t op;
};

inline std::array<Operator, 15> operators;

}  // namespace arithmetic

void learn_operators();

bool is_predefined_operator(MPI_Op handle);

// 0 for the program's own operators, and for pairings that Cohort or the standard lacks.
inline cohort_op_t operator_for(MPI_Op handle, const Type &type) {
  if (type.dtype == 0) return 0;
  for (const arithmetic::Operator &row : arithmetic::operators) {
    if (row.handle == handle && (row.families & type.family) != 0) return row.op;
  }
  return 0;
}

// Converts MPI's pairs for MPI_MINLOC and MPI_MAXLOC to Cohort's wider ones, and back. Widening keeps the order of the
// values and of the indexes, and which of them are equal.
template <class Value, class Index>
class Pairs {
  static constexpr bool is_real = std::is_floating_point_v<Value>;
  using Wide = std::conditional_t<is_real, cohort_float64_index_t, cohort_int64_index_t>;

  // Turns the bits of a double into an integer that sorts alike, and back.
  static int64_t unfold(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

  static void widen(const std::byte *packed, std::byte *wide, size_t count) {
    for (; count > 0; --count, packed += sizeof(Value) + sizeof(Index), wide += sizeof(Wide)) {
      Value value{};
      Index index{};
      std::memcpy(&value, packed, sizeof value);
      std::memcpy(&index, packed + sizeof value, sizeof index);
      // For MPI -0 and +0 are a tie, which the lower index wins.
      Wide entry{value == 0 ? Value{} : value, 0};
      if constexpr (std::is_floating_point_v<Index>) {
        entry.index = unfold(std::bit_cast<int64_t>(static_cast<double>(index)));
      } else {
        entry.index = index;
      }
      std::memcpy(wide, &entry, sizeof entry);
    }
  }

  static void narrow(const std::byte *wide, std::byte *packed, size_t count) {
    for (; count > 0; --count, packed += sizeof(Value) + sizeof(Index), wide += sizeof(Wide)) {
      Wide entry{};
      std::memcpy(&entry, wide, sizeof entry);
      const auto value = static_cast<Value>(entry.value);
      const auto index = std::is_floating_point_v<Index>
                             ? static_cast<Index>(std::bit_cast<double>(unfold(entry.index)))
                             : static_cast<Index>(entry.index);
      std::memcpy(packed, &value, sizeof value);
      std::memcpy(packed + sizeof value, &index, sizeof index);
    }
  }

 public:
  static constexpr cohort_dtype_t dtype = is_real ? COHORT_FLOAT64_INDEX : COHORT_INT64_INDEX;
  static constexpr PairFormat format{widen, narrow};
};

}  // namespace cohort::pmpi
