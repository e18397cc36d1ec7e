EXTRA_DIST += %D%/as-node.sh tests/topologies/second_package.xml

check_PROGRAMS += %D%/make_world %D%/late_sums
%C%_make_world_SOURCES = %D%/make_world.cpp
%C%_make_world_LDADD = libcohort.la $(MPI_LIBS)
%C%_make_world_LDFLAGS = -no-install
%C%_late_sums_LDADD = libcohort.la $(MPI_LIBS) $(DL_LIBS)
%C%_late_sums_LDFLAGS = -no-install
TESTS += %D%/set_up.sh
EXTRA_DIST += %D%/set_up.sh

# Real launchers. They need root.
cluster_tests = %D%/slurm.sh %D%/hosts.sh
other_tests += $(cluster_tests)
EXTRA_DIST += %D%/namespaces.bash %D%/on-hosts.sh %D%/srun.sh examples/poisson.sbatch

check-cluster: tests/parallel/suites$(EXEEXT) examples/poisson$(EXEEXT) $(pmpi_programs)
	@$(MAKE) $(only) TESTS='$(cluster_tests) tests/pmpi/hosts.sh'

# Simulated ranks. They need SimGrid (Debian: libsimgrid-dev) and GNU make.
EXTRA_DIST += %D%/simgrid/build.mk %D%/simgrid/fat-tree.xml %D%/simgrid/main.cpp %D%/simgrid/shims.cpp \
  %D%/simgrid/shims.hpp %D%/simgrid/simulate.sh
simulate = bash $(srcdir)/%D%/simgrid/simulate.sh

simgrid-program:
	@command -v smpicxx >/dev/null || { echo "This needs SimGrid (Debian: libsimgrid-dev)." >&2; exit 1; }
	@$(MAKE) --no-print-directory -f $(srcdir)/%D%/simgrid/build.mk top_srcdir='$(srcdir)' \
	  SOURCES='$(libinternal_la_SOURCES) $(src_reduce_libkernels_la_SOURCES)' LIBS='$(HWLOC_LIBS) $(DL_LIBS)' \
	  FLAGS='-I$(srcdir)/include -I$(srcdir)/src -I$(srcdir) $(HWLOC_CPPFLAGS) -ffp-contract=off'

check-simgrid: simgrid-program
	$(simulate) 16 4 set-up
	$(simulate) 64 16 set-up
	$(simulate) 1024 1 check
	$(simulate) 64 16 check

sweep-simgrid: simgrid-program
	$(simulate) 64 1 sweep 2097152 broadcast reduce allreduce gather scatter allgather alltoall reduce_scatter
	$(simulate) 1024 1 sweep 524288 broadcast reduce allreduce

clean-local:
	rm -rf simgrid
