# One make for the whole tree. Each directory lists its own files in a Makefile.inc.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir)/include -I$(srcdir)/src -I$(srcdir) $(MPI_CPPFLAGS) $(HWLOC_CPPFLAGS) $(ASSERTION_CPPFLAGS)
AM_CFLAGS = $(WARNING_FLAGS) -std=c99
# Fused multiply-adds would make a reduction's bits depend on the instruction set that a rank runs.
AM_CXXFLAGS = $(WARNING_FLAGS) -pthread -fvisibility=hidden -fvisibility-inlines-hidden -ffp-contract=off

include_HEADERS = include/cohort.h include/cohort_device.h include/cohort_mpi.h include/cohort_transport.h
include_HEADERS += include/cohort_device_set.h include/cohort_pattern.h include/cohort_value.h
include_HEADERS += include/cohort.hpp include/cohort_buffers.hpp include/cohort_call.hpp include/cohort_pattern.hpp
include_HEADERS += include/cohort_request.hpp
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = cohort.pc

# All of the code is in libinternal, which the unit tests link to reach what libcohort hides.
noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES =
libinternal_la_LIBADD = $(MPI_LIBS) $(HWLOC_LIBS) $(DL_LIBS)

lib_LTLIBRARIES = libcohort.la
libcohort_la_SOURCES =
# Names a C++ source, never built, so that the C++ compiler does the linking.
nodist_EXTRA_libcohort_la_SOURCES = link.cpp
libcohort_la_LIBADD = libinternal.la
libcohort_la_LDFLAGS = -version-info $(COHORT_LIBTOOL_VERSION) -Wl,--version-script=$(srcdir)/src/libcohort.map
# MPI_Finalize calls the library, even if the plugin that loaded it has been unloaded.
libcohort_la_LDFLAGS += -Wl,-z,nodelete
EXTRA_libcohort_la_DEPENDENCIES = src/libcohort.map

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
CLEANFILES =
EXTRA_DIST = CONTRIBUTING.md NEWS README README.md docs quickstart src/libcohort.map

include src/support/Makefile.inc
include src/topology/Makefile.inc
include src/reduce/Makefile.inc
include src/layout/Makefile.inc
include src/progress/Makefile.inc
include src/gpu/Makefile.inc
include src/bootstrap/Makefile.inc
include src/messages/Makefile.inc
include src/collectives/Makefile.inc
include src/exchange/Makefile.inc
include src/profile/Makefile.inc
include src/group/Makefile.inc
include src/batch/Makefile.inc
include src/patterns/Makefile.inc
include src/exact/Makefile.inc
include src/device_sets/Makefile.inc
include src/values/Makefile.inc
include src/api/Makefile.inc
include src/pmpi/Makefile.inc
include src/fortran/Makefile.inc
include src/tools/Makefile.inc
include transports/Makefile.inc
include examples/Makefile.inc
include man/Makefile.inc
include packaging/Makefile.inc
include tests/Makefile.inc
include tests/languages/Makefile.inc
