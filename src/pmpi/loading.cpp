#include "pmpi/loading.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "support/mpi_make.hpp"

namespace cohort::pmpi {
namespace {

// Under another make of MPI the drop-in can't even pass a call on, since the handles differ in size.
[[gnu::constructor]] void check_at_load() { require_own_mpi(); }

// The standard gives that library's name. Its version is that of the MPI behind it, which may be the drop-in's own.
bool has_foreign_abi() {
#ifdef MPI_ABI_VERSION
  return false;
#else
  return is_loaded("/libmpi_abi.so");
#endif
}

bool is_own(const void *function) {
  Dl_info own{};
  Dl_info other{};
  return dladdr(reinterpret_cast<void *>(is_own), &own) != 0 && dladdr(function, &other) != 0 &&
         own.dli_fbase == other.dli_fbase;
}

}  // namespace

bool is_loaded(const char *name) {
  const auto is_it = [](dl_phdr_info *library, size_t /*size*/, void *wanted) {
    return static_cast<int>(std::strstr(library->dlpi_name, static_cast<char *>(wanted)) != nullptr);
  };
  return dl_iterate_phdr(is_it, const_cast<char *>(name)) != 0;
}

void require_own_mpi() {
  const char *problem = has_foreign_abi() ? "this program uses the standard ABI of MPI 5 (libmpi_abi), but Cohort was "
                                            "built with an MPI's own; run it without the drop-in"
                                          : wrong_mpi();
  if (problem == nullptr) return;
  std::fprintf(stderr, "libcohort-pmpi: %s\n", problem);
  std::_Exit(EXIT_FAILURE);
}

void *hidden_by_drop_in(const char *name) {
  std::array<char, 64> pmpi_name{};
  std::snprintf(pmpi_name.data(), pmpi_name.size(), "P%s", name);
  void *const found = dlsym(RTLD_NEXT, name);
  return found != dlsym(RTLD_NEXT, pmpi_name.data()) ? found : nullptr;
}

void *next_fortran_definition(const char *name) {
  if (void *const found = dlsym(RTLD_NEXT, name)) return found;
  // The list is locked while it is walked, so the libraries are opened afterwards.
  std::vector<std::string> paths;
  const auto note = [](dl_phdr_info *library, size_t /*size*/, void *list) {
    if (std::strstr(library->dlpi_name, "/libmpi") != nullptr)
      static_cast<std::vector<std::string> *>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &paths);
  for (const std::string &path : paths) {
    void *const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    // It stays open, since the caller keeps the address.
    if (void *const found = dlsym(library, name); found != nullptr && !is_own(found)) return found;
    dlclose(library);
  }
  return nullptr;
}

}  // namespace cohort::pmpi
