TESTS += %D%/bench-options.sh %D%/bench-patterns.sh %D%/bench-results.sh %D%/examples.sh
EXTRA_DIST += %D%/bench-options.sh %D%/bench-patterns.sh %D%/bench-results.sh %D%/examples.sh %D%/common.bash

check_PROGRAMS += %D%/faulty-bench
%C%_faulty_bench_SOURCES = %D%/faults.c $(cohort_bench_SOURCES)
%C%_faulty_bench_LDADD = $(cohort_bench_LDADD)
%C%_faulty_bench_LDFLAGS = -Wl,--wrap=cohort_allreduce,--wrap=cohort_exchange,--wrap=cohort_exchange_back
%C%_faulty_bench_LDFLAGS += -Wl,--wrap=PMPI_Alltoallw

TESTS += %D%/info.sh
EXTRA_DIST += %D%/info.sh tests/topologies/other.xml tests/topologies/pairs.xml tests/topologies/switched.xml

TESTS += %D%/observation.sh
EXTRA_DIST += %D%/observation.sh
check_PROGRAMS += %D%/observed
%C%_observed_SOURCES = %D%/observed.c
%C%_observed_LDADD = libcohort.la $(MPI_LIBS) $(DL_LIBS)
%C%_observed_LDFLAGS = -no-install

EXTRA_DIST += %D%/gpus.sh
if HAVE_BOOST_TEST
TESTS += %D%/gpus.sh
if HAVE_NCCL
check_PROGRAMS += %D%/nearest %D%/simulated-poisson
%C%_nearest_LDADD = libcohort.la $(MPI_LIBS) $(DL_LIBS)
%C%_nearest_LDFLAGS = -no-install
%C%_simulated_poisson_SOURCES = %D%/simulated_poisson.cpp
%C%_simulated_poisson_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_simulated_poisson_LDADD = libcohort.la tests/sim/libcuda.la $(MPI_LIBS) $(DL_LIBS)
%C%_simulated_poisson_LDFLAGS = -no-install
endif
endif
EXTRA_DIST += %D%/channels.c
