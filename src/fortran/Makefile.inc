fortran_includes = %D%/messages.inc %D%/patterns.inc
fortran_includes += %D%/allocatables.inc %D%/allocatable_boxes.inc %D%/allocatable_halo.inc
if HAVE_FORTRAN
# A library of its own, so that libcohort needs no Fortran runtime.
lib_LTLIBRARIES += libcohort-fortran.la
libcohort_fortran_la_SOURCES = %D%/arrays.hpp %D%/boxes.cpp %D%/boxes.hpp %D%/calls.cpp %D%/cohort.f90
libcohort_fortran_la_SOURCES += %D%/pattern_call.hpp %D%/patterns.cpp
%D%/cohort.lo: $(fortran_includes)
libcohort_fortran_la_CPPFLAGS = $(AM_CPPFLAGS) $(FORTRAN_BINDING_CPPFLAGS)
libcohort_fortran_la_LIBADD = libcohort.la $(MPI_FCLIBS) $(MPI_LIBS) $(FCLIBS)
libcohort_fortran_la_LDFLAGS = -version-info $(COHORT_LIBTOOL_VERSION)
pkgconfig_DATA += cohort-fortran.pc

# The compiler writes the module file on the side, and leaves it untouched if nothing in it has changed.
fortrandir = $(libdir)/cohort/fortran
nodist_fortran_HEADERS = cohort.mod
cohort.mod: %D%/cohort.lo
	@test -f $@ || { rm -f %D%/cohort.lo && $(MAKE) $(AM_MAKEFLAGS) %D%/cohort.lo; }
CLEANFILES += cohort.mod

noinst_PROGRAMS += examples/heat
examples_heat_SOURCES = examples/heat.f90
examples_heat_LDADD = libcohort-fortran.la libcohort.la
examples/heat.$(OBJEXT): cohort.mod
endif
AM_FCFLAGS = $(MPI_FCFLAGS)
EXTRA_DIST += $(fortran_includes)
