AM_TESTS_ENVIRONMENT += export MPI_CPPFLAGS='$(MPI_CPPFLAGS)' FC='$(FC)' MPICC='$(MPICC)';
AM_TESTS_ENVIRONMENT += export MPI_FCFLAGS='$(MPI_FCFLAGS)' MPI_FCLIBS='$(MPI_FCLIBS)';
EXTRA_DIST += %D%/cxx.sh %D%/expect.inc %D%/fortran.sh
EXTRA_DIST += %D%/module_collectives.f90 %D%/module_messages.f90 %D%/module_mpi.f90 %D%/module_patterns.f90
EXTRA_DIST += %D%/module_reductions.f90 %D%/module_refusal.f90 %D%/module_sections.f90

TESTS += %D%/cxx.sh %D%/fortran.sh
check_PROGRAMS += %D%/header
%C%_header_SOURCES = %D%/header.cpp %D%/expect.hpp
%C%_header_CXXFLAGS = $(AM_CXXFLAGS) -std=c++17
%C%_header_LDADD = libcohort.la $(MPI_LIBS)
%C%_header_LDFLAGS = -no-install

check_PROGRAMS += %D%/header-patterns
%C%_header_patterns_SOURCES = %D%/header_patterns.cpp %D%/expect.hpp
%C%_header_patterns_CXXFLAGS = $(%C%_header_CXXFLAGS)
%C%_header_patterns_LDADD = $(%C%_header_LDADD)
%C%_header_patterns_LDFLAGS = -no-install

# The Fortran module, built with flang against this build's libcohort. It is skipped without flang.
other_tests += %D%/flang.sh
check-flang: libcohort.la
	@$(MAKE) $(only) TESTS=%D%/flang.sh
.PHONY: check-flang
