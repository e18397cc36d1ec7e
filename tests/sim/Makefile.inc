# The GPU simulator. Its libraries have the real ones' names, and simulate.sh preloads them.
EXTRA_DIST += %D%/rules.sh %D%/simulate.sh
TESTS += %D%/rules.sh

if HAVE_CUDA
SIM_CPPFLAGS = $(TEST_CPPFLAGS) $(NCCL_CPPFLAGS) $(CUDA_CPPFLAGS)
SIM_CXXFLAGS = $(AM_CXXFLAGS) -fvisibility=default
# Without -rpath, libtool makes no shared library of what it doesn't install.
SIM_LDFLAGS = -shared -rpath /nowhere

# The driver and the runtime in one.
check_LTLIBRARIES += %D%/libcuda.la
%C%_libcuda_la_CPPFLAGS = $(SIM_CPPFLAGS)
%C%_libcuda_la_CXXFLAGS = $(SIM_CXXFLAGS)
%C%_libcuda_la_LDFLAGS = $(SIM_LDFLAGS) -version-info 1
%C%_libcuda_la_SOURCES = \
  %D%/devices.cpp \
  %D%/kernels.hpp \
  %D%/machine.cpp %D%/machine.hpp \
  %D%/memory.cpp %D%/memory.hpp \
  %D%/streams.cpp %D%/streams.hpp \
  %D%/transfers.cpp \
  %D%/work.cpp %D%/work.hpp

check_LTLIBRARIES += %D%/aware_mpi.la
%C%_aware_mpi_la_CPPFLAGS = $(SIM_CPPFLAGS)
%C%_aware_mpi_la_CXXFLAGS = $(SIM_CXXFLAGS)
%C%_aware_mpi_la_LDFLAGS = $(SIM_LDFLAGS) -module -avoid-version
%C%_aware_mpi_la_LIBADD = %D%/libcuda.la $(MPI_LIBS) $(DL_LIBS)
%C%_aware_mpi_la_SOURCES = %D%/aware_mpi.cpp

# The shipped sources of the CUDA module. The NCCL module needs no second build.
check_LTLIBRARIES += %D%/module/cuda.la
%C%_module_cuda_la_CPPFLAGS = $(SIM_CPPFLAGS)
# A GPU faults on a misaligned word, where this processor would not.
%C%_module_cuda_la_CXXFLAGS = $(AM_CXXFLAGS) -fsanitize=alignment -fsanitize-undefined-trap-on-error
%C%_module_cuda_la_LDFLAGS = $(MODULE_LDFLAGS) -rpath /nowhere
%C%_module_cuda_la_LIBADD = %D%/libcuda.la transports/libsupport.la $(DL_LIBS)
%C%_module_cuda_la_SOURCES = %D%/module/kernels.cpp $(transports_cuda_cuda_la_SOURCES)

simulator = %D%/libcuda.la %D%/aware_mpi.la %D%/module/cuda.la $(simulated_nccl) modules
endif

if HAVE_NCCL
check_LTLIBRARIES += %D%/nccl/libcommon.la
%C%_nccl_libcommon_la_CPPFLAGS = $(SIM_CPPFLAGS)
%C%_nccl_libcommon_la_CXXFLAGS = $(SIM_CXXFLAGS)
%C%_nccl_libcommon_la_SOURCES = \
  %D%/nccl/arithmetic.cpp \
  %D%/nccl/clique.cpp %D%/nccl/clique.hpp \
  %D%/nccl/communicators.cpp \
  %D%/nccl/groups.cpp \
  %D%/nccl/nccl.hpp \
  %D%/nccl/operations.cpp

simulated_nccl = %D%/nccl/libnccl.la %D%/nccl/oldest/libnccl.la
check_LTLIBRARIES += $(simulated_nccl)
%C%_nccl_libnccl_la_CPPFLAGS = $(SIM_CPPFLAGS)
%C%_nccl_libnccl_la_CXXFLAGS = $(SIM_CXXFLAGS)
%C%_nccl_libnccl_la_LDFLAGS = $(SIM_LDFLAGS) -version-info 2
%C%_nccl_libnccl_la_LIBADD = %D%/nccl/libcommon.la %D%/libcuda.la
%C%_nccl_libnccl_la_SOURCES = %D%/nccl/current.cpp
%C%_nccl_oldest_libnccl_la_LDFLAGS = $(%C%_nccl_libnccl_la_LDFLAGS)
%C%_nccl_oldest_libnccl_la_LIBADD = $(%C%_nccl_libnccl_la_LIBADD)
%C%_nccl_oldest_libnccl_la_SOURCES = %D%/nccl/oldest.cpp

check_PROGRAMS += %D%/rules
%C%_rules_CPPFLAGS = $(SIM_CPPFLAGS)
%C%_rules_LDFLAGS = -no-install
%C%_rules_LDADD = %D%/libcuda.la %D%/nccl/libnccl.la $(MPI_LIBS) $(DL_LIBS) $(BOOST_TEST_LIBS)
%C%_rules_SOURCES = %D%/rules_test.cpp
EXTRA_%C%_rules_DEPENDENCIES = %D%/aware_mpi.la %D%/nccl/oldest/libnccl.la
endif

simulator: $(simulator)

include tests/exact_gpu/Makefile.inc
