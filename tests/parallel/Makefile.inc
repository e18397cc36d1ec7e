check_PROGRAMS += %D%/suites
%C%_suites_CPPFLAGS = $(TEST_CPPFLAGS)
%C%_suites_LDADD = libcohort.la tests/support/libsupport.la $(MPI_LIBS) $(BOOST_TEST_LIBS) $(DL_LIBS)
# A real program in place of libtool's wrapper script, which every rank of every job would run.
%C%_suites_LDFLAGS = -no-install
%C%_suites_SOURCES = \
  %D%/arithmetic.cpp %D%/arithmetic.hpp \
  %D%/batching.hpp \
  %D%/blueprint.cpp %D%/blueprint.hpp %D%/sample_blueprints.cpp \
  %D%/buffer.cpp %D%/buffer.hpp \
  %D%/call.cpp %D%/call.hpp \
  %D%/dice.hpp \
  %D%/exchange_trial.cpp %D%/exchange_trial.hpp \
  %D%/job.cpp %D%/job.hpp \
  %D%/main.cpp \
  %D%/messaging.cpp %D%/messaging.hpp \
  %D%/process.cpp %D%/process.hpp \
  %D%/reach.cpp %D%/reach.hpp \
  %D%/threads.hpp \
  %D%/trial.cpp %D%/trial.hpp \
  %D%/batches_test.cpp \
  %D%/collectives_test.cpp \
  %D%/containment_test.cpp \
  %D%/cores_test.cpp \
  %D%/decompose_test.cpp \
  %D%/exact_oracle.cpp %D%/exact_oracle.hpp %D%/exact_test.cpp \
  %D%/groups_test.cpp \
  %D%/hangs_test.cpp \
  %D%/hierarchy_test.cpp %D%/offload_test.cpp \
  %D%/inquiries_test.cpp \
  %D%/large_test.cpp \
  %D%/messages_test.cpp \
  %D%/mishaps_test.cpp \
  %D%/mismatch_test.cpp \
  %D%/named_groups_test.cpp \
  %D%/node_test.cpp \
  %D%/overlap_test.cpp \
  %D%/pattern_errors_test.cpp \
  %D%/pattern_resources_test.cpp \
  %D%/patterns_test.cpp \
  %D%/plans_test.cpp \
  %D%/progress_test.cpp \
  %D%/random_messages_test.cpp \
  %D%/random_patterns_test.cpp \
  %D%/reach_test.cpp \
  %D%/refusals_test.cpp \
  %D%/spares_test.cpp \
  %D%/stalls_test.cpp \
  %D%/stress_test.cpp \
  %D%/unmatched_test.cpp

# Apart, because it replaces parts of the C library.
check_PROGRAMS += %D%/faults
%C%_faults_SOURCES = %D%/faults.cpp %D%/job.cpp
%C%_faults_LDADD = libcohort.la $(MPI_LIBS) $(DL_LIBS)
%C%_faults_LDFLAGS = -no-install

check_PROGRAMS += %D%/early %D%/unloading
%C%_early_SOURCES = %D%/early.cpp
%C%_early_LDADD = libinternal.la
%C%_unloading_LDADD = $(MPI_LIBS) $(DL_LIBS)

parallel_drivers = %D%/suites.sh %D%/dev_shm.sh %D%/faults.sh %D%/loading.sh
TESTS += $(parallel_drivers)
other_tests += %D%/large.sh %D%/random.sh %D%/sanitized.sh
CLEANFILES += leaks.supp
EXTRA_DIST += $(parallel_drivers) %D%/case.sh %D%/common.bash

check-case: %D%/suites$(EXEEXT)
	@$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/%D%/case.sh '$(CASE)' '$(RANKS)' '$(TRANSPORTS)'

check-large: %D%/suites$(EXEEXT) tests/unit/unit$(EXEEXT) tests/pmpi/linked$(EXEEXT) tests/pmpi/plain$(EXEEXT)
	@$(MAKE) $(only) TESTS='%D%/large.sh tests/pmpi/large.sh'

check-random: %D%/suites$(EXEEXT) tests/values/cases$(EXEEXT) $(pmpi_programs) $(simulated_gpu_programs)
	@export TEST_SEED=$${TEST_SEED:-$$(od -An -N4 -tu4 /dev/urandom | tr -d ' ')}; \
	  echo "TEST_SEED=$$TEST_SEED"; \
	  $(MAKE) $(only) TESTS='%D%/random.sh tests/pmpi/random.sh tests/values/simulated.sh tests/gpu/routes.sh' || \
	  { echo "To repeat this: make check-random TEST_SEED=$$TEST_SEED"; exit 1; }
