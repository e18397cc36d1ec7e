AM_TESTS_ENVIRONMENT += export MPI_CPPFLAGS='$(MPI_CPPFLAGS)';
EXTRA_DIST += %D%/cxx.sh %D%/expect.inc %D%/fortran.sh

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

if HAVE_FORTRAN
check_PROGRAMS += %D%/module
%C%_module_SOURCES = %D%/module.f90
%C%_module_LDADD = libcohort-fortran.la libcohort.la $(MPI_FCLIBS)
%C%_module_LDFLAGS = -no-install

check_PROGRAMS += %D%/module-patterns
%C%_module_patterns_SOURCES = %D%/module_patterns.f90
%C%_module_patterns_LDADD = $(%C%_module_LDADD)
%C%_module_patterns_LDFLAGS = -no-install
%D%/module.$(OBJEXT) %D%/module_patterns.$(OBJEXT): cohort.mod %D%/expect.inc
endif
