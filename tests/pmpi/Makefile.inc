# The programs export witness.c's functions, so that the drop-in's calls to the library pass through them.
pmpi_test_flags = -export-dynamic -no-install -pthread

check_PROGRAMS += %D%/plain %D%/linked
%C%_plain_SOURCES = %D%/checks.h %D%/life_cycle.c %D%/main.c %D%/moves.c %D%/progress.c %D%/reductions.c \
  %D%/types.c %D%/witness.c
%C%_plain_LDADD = $(MPI_LIBS) -ldl
%C%_plain_LDFLAGS = $(pmpi_test_flags)
%C%_linked_SOURCES = $(%C%_plain_SOURCES)
%C%_linked_LDADD = libcohort-pmpi.la $(%C%_plain_LDADD)
%C%_linked_LDFLAGS = $(pmpi_test_flags)
TESTS += %D%/c-callers.sh %D%/fortran-callers.sh %D%/progress.sh
other_tests += %D%/applications.sh %D%/large.sh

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
  %D%/c-callers.sh \
  %D%/calls.inc \
  %D%/common.bash \
  %D%/fortran-callers.sh \
  %D%/hypre_cg.c \
  %D%/melt.lammps \
  %D%/progress.sh \
  %D%/speed.sh

# HPCC, LAMMPS and hypre, with and without the drop-in. One that isn't installed is skipped.
check-applications: libcohort-pmpi.la
	@$(MAKE) $(only) TESTS=%D%/applications.sh CC='$(CC)' MPI_FLAGS='$(MPI_CPPFLAGS) $(MPI_LIBS)'

bench-pmpi: libcohort-pmpi.la cohort-bench$(EXEEXT) %D%/plain$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) CC='$(CC)' MPI_FLAGS='$(MPI_CPPFLAGS) $(MPI_LIBS)' bash $(srcdir)/%D%/speed.sh $(PARTS)

.PHONY: bench-pmpi check-applications
