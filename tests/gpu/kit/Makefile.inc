# The tests for real GPUs, and a folder that carries them to another machine.
EXTRA_DIST += %D%/as-host.sh %D%/assemble.sh %D%/run.sh %D%/relocated.sh
TESTS += %D%/relocated.sh
other_tests += %D%/parts.sh

if HAVE_CUDA
check_LTLIBRARIES += %D%/host_name.la
%C%_host_name_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
kit_programs = $(gpu_programs) %D%/host_name.la tests/values/cases$(EXEEXT) cohort-info$(EXEEXT) cohort-bench$(EXEEXT)
kit_programs += examples/poisson_cuda$(EXEEXT) $(launch_cost)
endif

if HAVE_NCCL
check_PROGRAMS += %D%/launch-cost
%C%_launch_cost_SOURCES = %D%/launch_cost.cpp
%C%_launch_cost_CPPFLAGS = $(AM_CPPFLAGS) $(NCCL_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_launch_cost_LDADD = libcohort.la $(NCCL_LIBS) $(CUDA_LIBS)
%C%_launch_cost_LDFLAGS = -no-install
launch_cost = %D%/launch-cost$(EXEEXT)
simulated_kit_programs = simulator tests/tools/simulated-poisson$(EXEEXT)
endif

check-gpu: $(kit_programs)
	@TEST_GPUS=real $(MAKE) $(only) TESTS=%D%/parts.sh

gpu-kit: $(kit_programs) $(simulated_kit_programs)
	@$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/%D%/assemble.sh cohort-gpu-kit

mostlyclean-local:
	rm -rf cohort-gpu-kit
