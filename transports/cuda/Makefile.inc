EXTRA_DIST += %D%/exact.cu %D%/kernels.cu %D%/packing.cu

if HAVE_CUDA
module_LTLIBRARIES += %D%/cuda.la
%C%_cuda_la_SOURCES = %D%/calls.cpp %D%/calls.hpp %D%/exact.hpp %D%/kernels.hpp %D%/module.cpp %D%/packing.hpp
%C%_cuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_cuda_la_LDFLAGS = $(MODULE_LDFLAGS)
%C%_cuda_la_DEPENDENCIES = %D%/exact.lo %D%/kernels.lo %D%/packing.lo transports/libsupport.la
%C%_cuda_la_LIBADD = $(%C%_cuda_la_DEPENDENCIES) $(CUDA_LIBS) $(DL_LIBS)

kernel_headers = %D%/calls.hpp include/cohort_device.h \
  src/reduce/catalogue.hpp src/reduce/formats.hpp src/reduce/methods.hpp src/reduce/operators.hpp
# nvcc passes libtool's -fPIC on. Without fused multiply-adds, a kernel gives the bits that the host's gives. Relaxed
# constexpr lets a kernel walk the catalogue of operations. No kernel may use the stack; see round_words.
compile_kernels = $(LIBTOOL) $(AM_V_lt) --tag=CXX --mode=compile $(NVCC) -forward-unknown-to-host-compiler -std=c++20 \
  -fmad=false -expt-relaxed-constexpr -fvisibility=hidden $(CUDA_ARCH_FLAGS) $(NVCCFLAGS) \
  -Xptxas --warn-on-local-memory-usage \
  -I$(srcdir)/include -I$(srcdir)/src -I$(srcdir)

%D%/exact.lo: %D%/exact.cu %D%/exact.hpp src/reduce/exact.hpp src/reduce/exact_number.hpp src/reduce/exact_rounding.hpp \
  $(kernel_headers)
	@$(MKDIR_P) %D%
	$(AM_V_GEN)$(compile_kernels) -c -o $@ $(srcdir)/%D%/exact.cu

%D%/kernels.lo: %D%/kernels.cu %D%/kernels.hpp $(kernel_headers)
	@$(MKDIR_P) %D%
	$(AM_V_GEN)$(compile_kernels) -c -o $@ $(srcdir)/%D%/kernels.cu

%D%/packing.lo: %D%/packing.cu %D%/packing.hpp $(kernel_headers)
	@$(MKDIR_P) %D%
	$(AM_V_GEN)$(compile_kernels) -c -o $@ $(srcdir)/%D%/packing.cu
endif
