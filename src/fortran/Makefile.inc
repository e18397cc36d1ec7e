fortran_includes = \
  %D%/module/allocatable_boxes.inc %D%/module/allocatable_halo.inc %D%/module/allocatables.inc \
  %D%/module/body.inc \
  %D%/module/collectives.inc \
  %D%/module/constants.inc \
  %D%/module/conversions.inc \
  %D%/module/exact_sums.inc \
  %D%/module/group_procedures.inc %D%/module/groups.inc \
  %D%/module/message_procedures.inc %D%/module/messages.inc \
  %D%/module/patterns.inc \
  %D%/module/request_procedures.inc %D%/module/requests.inc \
  %D%/module/types.inc
EXTRA_DIST += $(fortran_includes) %D%/i8_as_cohort.f90
AM_FCFLAGS = $(MPI_FCFLAGS)

if HAVE_FORTRAN
# A library of its own, so that libcohort needs no Fortran runtime.
lib_LTLIBRARIES += libcohort-fortran.la
libcohort_fortran_la_SOURCES = \
  %D%/cohort.F90 %D%/cohort_i8.F90 \
  %D%/communicators.cpp \
  src/layout/cursor.cpp src/layout/layout.cpp src/layout/sweep.cpp src/layout/transpose.cpp \
  src/reduce/reduction.cpp \
  src/support/copy.cpp src/support/pool.cpp
libcohort_fortran_la_LIBADD = %D%/libarrays.la %D%/libi8.la %D%/libold.la libcohort.la $(MPI_LIBS) $(FCLIBS)
libcohort_fortran_la_LDFLAGS = -version-info $(COHORT_LIBTOOL_VERSION)
%D%/cohort.lo %D%/cohort_i8.lo: $(fortran_includes)
pkgconfig_DATA += cohort-fortran.pc cohort-fortran-i8.pc

# What reads the compiler's array descriptors. The entry points are compiled again for 64-bit integers, and for
# programs that were built with the module of release 0.1.
noinst_LTLIBRARIES += %D%/libarrays.la %D%/libi8.la %D%/libold.la
%C%_libold_la_SOURCES = %D%/calls.cpp
%C%_libold_la_CPPFLAGS = $(%C%_libarrays_la_CPPFLAGS) -DCOHORT_FORTRAN_0_1
%C%_libi8_la_SOURCES = %D%/calls.cpp %D%/handles.cpp %D%/patterns.cpp
%C%_libi8_la_CPPFLAGS = $(%C%_libarrays_la_CPPFLAGS) -DCOHORT_FORTRAN_I8
%C%_libarrays_la_CPPFLAGS = $(AM_CPPFLAGS) -isystem %D%/binding
%C%_libarrays_la_SOURCES = $(%C%_libi8_la_SOURCES) \
  %D%/array_call.cpp %D%/array_call.hpp \
  %D%/arrays.hpp \
  %D%/boxes.cpp %D%/boxes.hpp \
  %D%/deferred.cpp %D%/deferred.hpp \
  %D%/entry.hpp \
  %D%/operators.cpp %D%/operators.hpp \
  %D%/pattern_call.hpp \
  %D%/section.cpp %D%/section.hpp

# The compiler writes a module file on the side, and leaves it untouched if nothing in it has changed.
fortrandir = $(libdir)/cohort/fortran
fortran_i8dir = $(libdir)/cohort/fortran-i8
nodist_fortran_HEADERS = cohort.mod
nodist_fortran_i8_HEADERS = cohort_i8.mod %D%/i8/cohort.mod
cohort.mod: %D%/cohort.lo
cohort_i8.mod: %D%/cohort_i8.lo
cohort.mod cohort_i8.mod:
	@test -f $@ || { object=%D%/`basename $@ .mod`.lo && rm -f $$object && $(MAKE) $(AM_MAKEFLAGS) $$object; }
%D%/i8/cohort.mod: %D%/i8_as_cohort.f90 cohort_i8.mod
	$(AM_V_FC)$(MKDIR_P) %D%/i8 && cp cohort_i8.mod %D%/i8 && cd %D%/i8 && rm -f cohort.mod && \
	  $(FC) $(FCFLAGS) -c "$(abs_srcdir)/%D%/i8_as_cohort.f90" && rm i8_as_cohort.$(OBJEXT)
CLEANFILES += cohort.mod cohort_i8.mod %D%/i8/cohort.mod %D%/i8/cohort_i8.mod

noinst_PROGRAMS += examples/heat
examples_heat_SOURCES = examples/heat.f90
examples_heat_LDADD = libcohort-fortran.la libcohort.la
examples/heat.$(OBJEXT): cohort.mod
endif
