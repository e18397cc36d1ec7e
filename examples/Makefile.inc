noinst_PROGRAMS += %D%/fft %D%/fields %D%/first %D%/particles %D%/poisson
%C%_first_LDADD = libcohort.la
%C%_fields_LDADD = libcohort.la
%C%_fft_LDADD = libcohort.la -lm
%C%_particles_SOURCES = %D%/particles.c %D%/particles.h
%C%_particles_LDADD = libcohort.la
%C%_poisson_SOURCES = %D%/poisson.c %D%/poisson.h %D%/poisson_grid.h %D%/poisson_solver.h
%C%_poisson_LDADD = libcohort.la -lm

# Every file here is installed, and cohort-examples(7) names every program. tests/tools/transport.sh builds transport.c,
# and tests/docs/tutorial.sh the tutorial, as a user would.
examplesdir = $(docdir)/examples
dist_examples_DATA = %D%/Makefile %D%/fft.c %D%/fields.c %D%/first.c %D%/heat.f90 %D%/particles.c %D%/particles.h
dist_examples_DATA += %D%/poisson.c %D%/poisson.h %D%/poisson.sbatch %D%/poisson_cuda.cu %D%/poisson_grid.h
dist_examples_DATA += %D%/poisson_solver.h %D%/transport.c
tutorialdir = $(examplesdir)/tutorial
dist_tutorial_DATA = %D%/tutorial/check.h %D%/tutorial/halo_cohort.c %D%/tutorial/halo_mpi.c %D%/tutorial/main.c
dist_tutorial_DATA += %D%/tutorial/sums_cohort.c %D%/tutorial/sums_mpi.c %D%/tutorial/tutorial.h
doc_DATA = docs/tutorial.md

if HAVE_CUDA
noinst_PROGRAMS += %D%/poisson_cuda
%C%_poisson_cuda_SOURCES =
# Never built: it makes the C++ compiler do the linking.
nodist_EXTRA_%C%_poisson_cuda_SOURCES = %D%/link.cpp
%C%_poisson_cuda_DEPENDENCIES = %D%/poisson_cuda.o libcohort.la
%C%_poisson_cuda_LDADD = $(%C%_poisson_cuda_DEPENDENCIES) $(CUDA_LIBS)

%D%/poisson_cuda.o: %D%/poisson_cuda.cu %D%/poisson.h %D%/poisson_grid.h include/cohort.h
	@$(MKDIR_P) %D%
	$(AM_V_GEN)$(NVCC) -std=c++20 -Xcompiler -fPIC $(CUDA_ARCH_FLAGS) $(NVCCFLAGS) -I$(srcdir)/include -c -o $@ \
	  $(srcdir)/%D%/poisson_cuda.cu
endif
