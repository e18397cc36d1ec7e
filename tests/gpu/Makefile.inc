gpu_drivers = %D%/configure.sh %D%/drop-in.sh %D%/routes.sh %D%/machines.sh
EXTRA_DIST += $(gpu_drivers) %D%/common.bash %D%/mutants.sh
TESTS += $(gpu_drivers)
other_tests += %D%/check-mutants.sh

if HAVE_CUDA
# All suites of tests/parallel, with buffers that can lie on a GPU, and the cases that need one.
check_PROGRAMS += %D%/cases
%C%_cases_CPPFLAGS = $(TEST_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_cases_LDADD = $(tests_parallel_suites_OBJECTS) $(tests_parallel_suites_LDADD) $(CUDA_LIBS) $(DL_LIBS)
%C%_cases_DEPENDENCIES = $(tests_parallel_suites_OBJECTS) $(tests_parallel_suites_DEPENDENCIES)
%C%_cases_LDFLAGS = $(tests_parallel_suites_LDFLAGS)
%C%_cases_SOURCES = \
  %D%/gpu.cpp %D%/gpu.hpp \
  %D%/batches_test.cpp \
  %D%/costs_test.cpp \
  %D%/exact_test.cpp \
  %D%/exchanges_test.cpp \
  %D%/faults_test.cpp \
  %D%/machines_test.cpp \
  %D%/messages_test.cpp \
  %D%/nccl_test.cpp \
  %D%/routes_test.cpp \
  %D%/waiting_test.cpp

check_PROGRAMS += %D%/drop-in
%C%_drop_in_SOURCES = %D%/drop_in.c tests/pmpi/witness.c
%C%_drop_in_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_drop_in_LDADD = $(MPI_LIBS) $(CUDA_LIBS) $(DL_LIBS)
%C%_drop_in_LDFLAGS = $(pmpi_test_flags)

# The program in cohort-gpu(7), which is its one literal display.
check_PROGRAMS += %D%/from-page
nodist_%C%_from_page_SOURCES = %D%/from_page.c
%C%_from_page_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_from_page_LDADD = libcohort.la $(CUDA_LIBS)
%C%_from_page_LDFLAGS = -no-install
CLEANFILES += %D%/from_page.c

%D%/from_page.c: man/cohort-gpu.7
	@$(MKDIR_P) %D%
	$(AM_V_GEN)sed -n '/^\.Bd -literal/,/^\.Ed/{/^\./!{s/\\e/\\/g;p;};}' $(srcdir)/man/cohort-gpu.7 >$@

gpu_programs = %D%/cases$(EXEEXT) modules
simulated_gpu_programs = $(gpu_programs) simulator
endif

include tests/gpu/kit/Makefile.inc

check-mutants: $(simulated_gpu_programs)
	@$(MAKE) $(only) TESTS=%D%/check-mutants.sh LIBS='$(LDFLAGS) $(MPI_LIBS) $(HWLOC_LIBS) $(DL_LIBS) $(LIBS)' \
	  MUTANT_CXX='$(CXX) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CXXFLAGS) $(CXXFLAGS)'
