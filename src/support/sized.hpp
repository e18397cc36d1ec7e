// The public structs that begin with their size. A program's may be shorter or longer than this library's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "cohort_transport.h"
#include "cohort_value.h"
#include "support/error.hpp"

namespace cohort {

// A struct's size in the release that brought it, which is the least that is accepted. These never change.
template <class Struct>
struct FirstRelease;

#define COHORT_FIRST_RELEASE(Struct, last_field, how_to_set_size)                                        \
  template <>                                                                                            \
  struct FirstRelease<Struct> {                                                                          \
    static constexpr size_t bytes = offsetof(Struct, last_field) + sizeof(decltype(Struct::last_field)); \
    static constexpr const char *remedy = how_to_set_size;                                               \
  }
COHORT_FIRST_RELEASE(cohort_options_t, check, "start from COHORT_OPTIONS_INIT");
COHORT_FIRST_RELEASE(cohort_value_options_t, detach, "start from COHORT_VALUE_OPTIONS_INIT");
COHORT_FIRST_RELEASE(cohort_route_t, mpi_is_faster, "start from COHORT_ROUTE_INIT");
COHORT_FIRST_RELEASE(cohort_transport_info_t, patch, "start from COHORT_TRANSPORT_INFO_INIT");
COHORT_FIRST_RELEASE(cohort_module_t, device, "set struct_size with sizeof");
COHORT_FIRST_RELEASE(cohort_device_t, launch, "set struct_size with sizeof");
#undef COHORT_FIRST_RELEASE

// A size above 4096 is taken for a field that was never set.
template <class Struct>
bool has_valid_size(const Struct &given) {
  return given.struct_size >= FirstRelease<Struct>::bytes && given.struct_size <= 4096;
}

template <class Struct>
void require_valid_size(const Struct &given, const char *name) {
  if (!has_valid_size(given)) {
    fail(COHORT_ERR_ARGUMENT, name, ".struct_size is ", given.struct_size, "; ", FirstRelease<Struct>::remedy);
  }
}

// The fields that an older struct lacks are zeros.
template <class Struct>
Struct at_own_size(const Struct &given) {
  Struct known{};
  std::memcpy(&known, &given, std::min(given.struct_size, sizeof known));
  return known;
}

// Zero is every option's default. A later option that is set is refused, since it would be ignored.
template <class Options>
Options read_options(const Options *given) {
  if (given == nullptr) return {};
  require_valid_size(*given, "options");
  const auto *bytes = reinterpret_cast<const unsigned char *>(given);
  if (std::any_of(bytes + std::min(given->struct_size, sizeof(Options)), bytes + given->struct_size,
                  [](unsigned char byte) { return byte != 0; })) {
    fail(COHORT_ERR_UNSUPPORTED, "the options set a field that only a later version of Cohort has");
  }
  return at_own_size(*given);
}

// Lets `fill` answer a query, and gives the program as much of that as its struct holds.
template <class Answer, class Fill>
void write_answer(Answer *place, const char *name, Fill fill) {
  require_valid_size(required(place, name), name);
  Answer answer = at_own_size(*place);
  fill(answer);
  std::memcpy(place, &answer, std::min(answer.struct_size, sizeof answer));
}

}  // namespace cohort
