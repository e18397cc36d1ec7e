# The tests for real GPUs, and a folder that carries them to another machine.
EXTRA_DIST += %D%/as-host.sh %D%/assemble.sh %D%/cub_sum.cu %D%/run.sh %D%/relocated.sh
TESTS += %D%/relocated.sh
other_tests += %D%/parts.sh

if HAVE_CUDA
check_LTLIBRARIES += %D%/host_name.la
%C%_host_name_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
kit_programs = $(gpu_programs) %D%/host_name.la tests/values/cases$(EXEEXT) cohort-info$(EXEEXT) cohort-bench$(EXEEXT)
kit_programs += examples/poisson_cuda$(EXEEXT) $(kit_timings)
endif

if HAVE_NCCL
check_PROGRAMS += %D%/launch-cost
%C%_launch_cost_SOURCES = %D%/launch_cost.cpp %D%/timing.hpp
%C%_launch_cost_CPPFLAGS = $(AM_CPPFLAGS) $(NCCL_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_launch_cost_LDADD = libcohort.la $(NCCL_LIBS) $(CUDA_LIBS)
%C%_launch_cost_LDFLAGS = -no-install

check_PROGRAMS += %D%/kernel-speed
%C%_kernel_speed_SOURCES = %D%/kernel_speed.cpp %D%/timing.hpp
%C%_kernel_speed_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_kernel_speed_DEPENDENCIES = %D%/cub_sum.o libcohort.la
%C%_kernel_speed_LDADD = $(%C%_kernel_speed_DEPENDENCIES) $(CUDA_LIBS)
%C%_kernel_speed_LDFLAGS = -no-install

%D%/cub_sum.o: %D%/cub_sum.cu
	@$(MKDIR_P) %D%
	$(AM_V_GEN)$(NVCC) -std=c++20 -Xcompiler -fPIC $(CUDA_ARCH_FLAGS) $(NVCCFLAGS) -c -o $@ $(srcdir)/%D%/cub_sum.cu

kit_timings = %D%/launch-cost$(EXEEXT) %D%/kernel-speed$(EXEEXT)
simulated_kit_programs = simulator tests/tools/simulated-poisson$(EXEEXT)
endif

check-gpu: $(kit_programs)
	@TEST_GPUS=real $(MAKE) $(only) TESTS=%D%/parts.sh

gpu-kit: $(kit_programs) $(simulated_kit_programs)
	@$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/%D%/assemble.sh cohort-gpu-kit

mostlyclean-local:
	rm -rf cohort-gpu-kit
