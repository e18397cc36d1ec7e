TEST_CPPFLAGS = $(AM_CPPFLAGS) -DBOOST_TEST_DYN_LINK
BOOST_TEST_LIBS = -lboost_unit_test_framework

TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
SH_LOG_DRIVER = bash $(srcdir)/tests/driver.sh
AM_TESTS_ENVIRONMENT = export MPIEXEC='$(MPIEXEC)' MPI_FAMILY='$(MPI_FAMILY)' top_srcdir='$(abs_top_srcdir)';
AM_TESTS_ENVIRONMENT += export BUILT_WITH='$(built_with)';
EXTRA_DIST += tests/coverage.sh tests/driver.sh tests/results.bash tests/suites.bash tests/suites.txt
EXTRA_DIST += tests/speed/instructions.c tests/speed/instructions.sh tests/speed/limits.sh
EXTRA_DIST += tests/speed/exact_solver.c tests/speed/groups.c
EXTRA_DIST += tests/speed/cells.awk tests/speed/peers.sh tests/speed/plot.sh tests/speed/summary.sh
EXTRA_DIST += tests/speed/libraries.cpp tests/speed/libraries.sh
EXTRA_DIST += tests/speed/signature.c tests/speed/signature.sh
EXTRA_DIST += tests/speed/particles_mpi.c tests/speed/poisson_mpi.c tests/speed/steps.sh
EXTRA_DIST += tests/launch tests/tools/transport.sh tests/tools/tuning.sh

# Builds the tests without running them, so that the two can use different numbers of jobs.
check-programs: $(check_LTLIBRARIES) $(check_PROGRAMS)
.PHONY: check-programs check-only check-case check-random check-large check-gpu check-mutants coverage simulator
.PHONY: gpu-kit

# A test whose part is missing still runs, and reports that it skipped.
built_with =
if HAVE_CUDA
built_with += CUDA
endif
if HAVE_NCCL
built_with += NCCL
endif
if HAVE_FORTRAN
built_with += Fortran
endif
if HAVE_MPI_MODULES
built_with += mpi_f08
endif

# Runs the scripts in TESTS through Automake's harness, and builds nothing. Every other check-* target ends in this.
check-only:
	@$(MAKE) $(AM_MAKEFLAGS) --no-print-directory check-TESTS check_PROGRAMS= check_LTLIBRARIES= VERBOSE=1
only = $(AM_MAKEFLAGS) --no-print-directory check-only TEST_SUITE_LOG=$@.log
CLEANFILES += check-*.log
# The scripts that those targets run, and `make check` doesn't.
other_tests =
EXTRA_DIST += $(other_tests)
CLEANFILES += $(other_tests:.sh=.log) $(other_tests:.sh=.trs)

coverage:
	@MAKE='$(MAKE)' LDFLAGS='$(LDFLAGS)' bash $(srcdir)/tests/coverage.sh $(COVER)
distclean-local:
	rm -rf coverage

# What CI's second build runs in place of TESTS.
sanitized_tests = tests/parallel/sanitized.sh $(pmpi_tests)

TESTS += tests/speed/limits.sh
AM_TESTS_ENVIRONMENT += export COUNTED_CXX='$(CXX) $(ASSERTION_CPPFLAGS) $(CPPFLAGS) $(CXXFLAGS)';

include tests/compatibility/Makefile.inc
include tests/docs/Makefile.inc
include tests/structure/Makefile.inc
include tests/tools/Makefile.inc
include tests/pmpi/Makefile.inc
include tests/threads/Makefile.inc

if HAVE_BOOST_TEST
include tests/support/Makefile.inc
include tests/unit/Makefile.inc
include tests/parallel/Makefile.inc
TESTS += tests/tools/transport.sh tests/tools/tuning.sh
include tests/sim/Makefile.inc
include tests/values/Makefile.inc
include tests/cluster/Makefile.inc
include tests/gpu/Makefile.inc
else
check-local:
	@echo "make check needs Boost.Test (Debian: libboost-test-dev). Install it and run configure again." >&2; exit 1
endif
