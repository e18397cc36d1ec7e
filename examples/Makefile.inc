noinst_PROGRAMS += %D%/fft %D%/fields %D%/first %D%/particles %D%/poisson
%C%_first_LDADD = libcohort.la
%C%_fields_LDADD = libcohort.la
%C%_fft_LDADD = libcohort.la -lm
%C%_particles_SOURCES = %D%/particles.c %D%/particles.h
%C%_particles_LDADD = libcohort.la
%C%_poisson_SOURCES = %D%/poisson.c %D%/poisson.h
%C%_poisson_LDADD = libcohort.la -lm

# Built as its author would, by tests/tools/transport.sh.
EXTRA_DIST += %D%/transport.c

EXTRA_DIST += %D%/poisson_cuda.cu
if HAVE_CUDA
noinst_PROGRAMS += %D%/poisson_cuda
%C%_poisson_cuda_SOURCES =
# Never built: it makes the C++ compiler do the linking.
nodist_EXTRA_%C%_poisson_cuda_SOURCES = %D%/link.cpp
%C%_poisson_cuda_DEPENDENCIES = %D%/poisson_cuda.o libcohort.la
%C%_poisson_cuda_LDADD = $(%C%_poisson_cuda_DEPENDENCIES) $(CUDA_LIBS)

%D%/poisson_cuda.o: %D%/poisson_cuda.cu %D%/poisson.h include/cohort.h
	@$(MKDIR_P) %D%
	$(AM_V_GEN)$(NVCC) -std=c++20 -Xcompiler -fPIC $(CUDA_ARCH_FLAGS) $(NVCCFLAGS) -I$(srcdir)/include -c -o $@ \
	  $(srcdir)/%D%/poisson_cuda.cu
endif
