// The drop-in's place among the process's libraries.
#pragma once

#include "cohort.h"

#define COHORT_ENTRY extern "C" COHORT_API

namespace cohort::pmpi {

// Whether the path of some loaded library contains this.
bool is_loaded(const char *name);

// Ends the process if it runs another make of MPI than the drop-in was built for.
void require_own_mpi();

// A tool's definition of an MPI_ name, which the drop-in's own hides. NULL if the next one is just the MPI's alias.
void *hidden_by_drop_in(const char *name);

// That one, or else the PMPI_ function.
template <class Function>
Function *next_definition(const char *name, Function *fallback) {
  void *const found = hidden_by_drop_in(name);
  return found != nullptr ? reinterpret_cast<Function *>(found) : fallback;
}

// The next definition of a name of the Fortran bindings, which may have been loaded for a plugin alone. NULL if there
// is none.
void *next_fortran_definition(const char *name);

// Where a call is passed on to, for a PMPI_ function that has been chained.
template <auto pmpi_function>
inline constinit decltype(pmpi_function) next = pmpi_function;

}  // namespace cohort::pmpi

#define COHORT_CHAIN(name)                                                                       \
  [[gnu::constructor]] static void chain_##name() {                                              \
    cohort::pmpi::next<PMPI_##name> = cohort::pmpi::next_definition("MPI_" #name, &PMPI_##name); \
  }
