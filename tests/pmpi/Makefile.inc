# The programs export witness.c's functions, so that the drop-in's calls to the library pass through them.
pmpi_test_flags = -export-dynamic -no-install -pthread

check_PROGRAMS += %D%/plain %D%/linked
%C%_plain_SOURCES = %D%/checks.h %D%/errors.c %D%/life_cycle.c %D%/main.c %D%/moves.c %D%/pieces.c %D%/progress.c \
  %D%/random.c %D%/reductions.c %D%/timing.c %D%/types.c %D%/witness.c
%C%_plain_LDADD = $(MPI_LIBS) -ldl
%C%_plain_LDFLAGS = $(pmpi_test_flags)
%C%_linked_SOURCES = $(%C%_plain_SOURCES)
%C%_linked_LDADD = libcohort-pmpi.la $(%C%_plain_LDADD)
%C%_linked_LDFLAGS = $(pmpi_test_flags)
check_LTLIBRARIES += %D%/tool.la
%C%_tool_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
%C%_tool_la_LIBADD = $(MPI_LIBS)
pmpi_programs = %D%/plain$(EXEEXT) %D%/linked$(EXEEXT) %D%/tool.la
pmpi_tests = %D%/c-callers.sh %D%/progress.sh %D%/random.sh %D%/start.sh
TESTS += $(pmpi_tests) %D%/bench.sh %D%/fortran-callers.sh
other_tests += %D%/applications.sh %D%/hosts.sh %D%/large.sh

if HAVE_MPI_MODULES
check_PROGRAMS += %D%/fortran
%C%_fortran_SOURCES = %D%/callers.f90 %D%/witness.c
%C%_fortran_FCFLAGS = $(MPI_FCFLAGS)
%C%_fortran_LDADD = $(MPI_FCLIBS) -ldl
%C%_fortran_LDFLAGS = -export-dynamic -no-install
%D%/fortran-callers.$(OBJEXT): %D%/calls.inc
endif

EXTRA_DIST += \
  %D%/applications.bash \
  %D%/bench.sh \
  %D%/c-callers.sh \
  %D%/calls.inc \
  %D%/common.bash \
  %D%/fortran-callers.sh \
  %D%/heat.py \
  %D%/hypre_cg.c \
  %D%/melt.lammps \
  %D%/petsc_bratu.c \
  %D%/progress.sh \
  %D%/random.sh \
  %D%/speed.sh \
  %D%/start.sh

# The drop-in's tests that need nothing else of the build. CI runs them under a second MPI.
check-drop-in: $(pmpi_programs)
	@$(MAKE) $(only) TESTS='$(pmpi_tests)'

# HPCC, LAMMPS, hypre, PETSc and mpi4py, with and without the drop-in. One that isn't installed is skipped.
check-applications: libcohort-pmpi.la %D%/plain$(EXEEXT)
	@$(MAKE) $(only) TESTS=%D%/applications.sh CC='$(CC)' MPI_FLAGS='$(MPI_CPPFLAGS) $(MPI_LIBS)'

bench-pmpi: libcohort-pmpi.la cohort-bench$(EXEEXT) %D%/plain$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) CC='$(CC)' MPI_FLAGS='$(MPI_CPPFLAGS) $(MPI_LIBS)' bash $(srcdir)/%D%/speed.sh $(PARTS)

.PHONY: bench-pmpi check-applications check-drop-in
