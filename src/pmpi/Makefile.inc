lib_LTLIBRARIES += libcohort-pmpi.la
libcohort_pmpi_la_LIBADD = libcohort.la $(MPI_LIBS) $(DL_LIBS)
# Its interface is the MPI's, and so has no versions of its own.
libcohort_pmpi_la_LDFLAGS = -avoid-version -Wl,--version-script=$(srcdir)/%D%/exports.map
EXTRA_libcohort_pmpi_la_DEPENDENCIES = %D%/exports.map
EXTRA_DIST += %D%/exports.map
libcohort_pmpi_la_SOURCES = \
  %D%/arithmetic.cpp %D%/arithmetic.hpp \
  %D%/buffers.cpp %D%/buffers.hpp \
  %D%/communicator.cpp %D%/communicator.hpp \
  %D%/constructors.cpp %D%/constructors.hpp \
  %D%/datatypes.cpp %D%/datatypes.hpp \
  %D%/directory.cpp %D%/directory.hpp \
  %D%/failure.cpp %D%/failure.hpp \
  %D%/gpu_memory.cpp %D%/gpu_memory.hpp \
  %D%/greeting.cpp %D%/greeting.hpp \
  %D%/handles.hpp \
  %D%/interception.hpp \
  %D%/job.cpp %D%/job.hpp \
  %D%/loading.cpp %D%/loading.hpp \
  %D%/moves.cpp \
  %D%/overlap.cpp %D%/overlap.hpp \
  %D%/packing.cpp %D%/packing.hpp \
  %D%/pieces.cpp %D%/pieces.hpp \
  %D%/reductions.cpp \
  %D%/shared_group.cpp %D%/shared_group.hpp \
  %D%/summary.cpp %D%/summary.hpp \
  %D%/type_layout.cpp %D%/type_layout.hpp \
  %D%/uneven_moves.cpp \
  src/layout/cursor.cpp src/layout/layout.cpp src/layout/sweep.cpp src/layout/transpose.cpp \
  src/reduce/reduction.cpp \
  src/support/copy.cpp \
  src/support/mpi_make.hpp \
  src/support/pool.cpp \
  src/support/text.cpp
if FINT_IS_INT
libcohort_pmpi_la_SOURCES += %D%/fortran_collectives.cpp %D%/fortran_set_up.cpp
endif
