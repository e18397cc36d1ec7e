AM_TESTS_ENVIRONMENT += export MPI_CPPFLAGS='$(MPI_CPPFLAGS)';
EXTRA_DIST += %D%/cxx.sh %D%/fortran.sh

TESTS += %D%/cxx.sh %D%/fortran.sh
check_PROGRAMS += %D%/header
%C%_header_SOURCES = %D%/header.cpp
%C%_header_CXXFLAGS = $(AM_CXXFLAGS) -std=c++17
%C%_header_LDADD = libcohort.la $(MPI_LIBS)
%C%_header_LDFLAGS = -no-install

if HAVE_FORTRAN
check_PROGRAMS += %D%/module
%C%_module_SOURCES = %D%/module.f90
%C%_module_LDADD = libcohort-fortran.la libcohort.la $(MPI_FCLIBS)
%C%_module_LDFLAGS = -no-install
%D%/module.$(OBJEXT): cohort.mod
endif
