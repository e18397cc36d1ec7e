EXTRA_DIST += %D%/simulated.sh
TESTS += %D%/simulated.sh

if HAVE_CUDA
check_PROGRAMS += %D%/main
%C%_main_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_main_LDFLAGS = -no-install
%C%_main_LDADD = libcohort.la tests/sim/libcuda.la -lm
%C%_main_SOURCES = %D%/main.c
EXTRA_%C%_main_DEPENDENCIES = $(simulator)
endif
