bin_PROGRAMS += cohort-bench
cohort_bench_SOURCES = %D%/main.cpp
cohort_bench_LDADD = libbench.la libcohort.la $(MPI_LIBS)

# A library, so that the tests can link the same code against faulty calls.
noinst_LTLIBRARIES += libbench.la
libbench_la_SOURCES = \
  %D%/batches.cpp \
  %D%/buffer.hpp \
  %D%/cases.cpp %D%/cases.hpp \
  %D%/collectives.cpp \
  %D%/comparison.cpp %D%/comparison.hpp \
  %D%/elements.cpp %D%/elements.hpp \
  %D%/exact.cpp %D%/exact.hpp \
  %D%/faces.hpp \
  %D%/floors.cpp %D%/floors.hpp \
  %D%/gpu.cpp %D%/gpu.hpp \
  %D%/halo.cpp \
  %D%/job.cpp %D%/job.hpp \
  %D%/messages.cpp \
  %D%/method.cpp %D%/method.hpp \
  %D%/operation.hpp \
  %D%/options.cpp %D%/options.hpp \
  %D%/overlap.cpp \
  %D%/pending.cpp \
  %D%/problems/block.cpp %D%/problems/block.hpp \
  %D%/problems/ghosts.cpp %D%/problems/ghosts.hpp \
  %D%/problems/halos.cpp %D%/problems/halos.hpp \
  %D%/problems/loops.cpp %D%/problems/loops.hpp \
  %D%/problems/migrations.cpp \
  %D%/problems/problem.hpp \
  %D%/problems/resources.hpp \
  %D%/problems/transposes.cpp %D%/problems/transposes.hpp \
  %D%/replicate.cpp \
  %D%/report.cpp %D%/report.hpp \
  %D%/sequence.cpp %D%/sequence.hpp \
  %D%/timing.hpp \
  %D%/tuning.cpp %D%/tuning.hpp \
  %D%/values.cpp %D%/values.hpp \
  %D%/workload.cpp %D%/workload.hpp \
  src/support/text.cpp
libbench_la_LIBADD = libbenchnccl.la libtools.la

# Needs only NCCL's header: the library is the one that Cohort loads, if it does.
noinst_LTLIBRARIES += libbenchnccl.la
libbenchnccl_la_CPPFLAGS = $(AM_CPPFLAGS) $(NCCL_CPPFLAGS) $(CUDA_CPPFLAGS)
libbenchnccl_la_SOURCES = %D%/nccl.hpp
if HAVE_NCCL
libbenchnccl_la_SOURCES += %D%/nccl.cpp
else
libbenchnccl_la_SOURCES += %D%/no_nccl.cpp
endif
