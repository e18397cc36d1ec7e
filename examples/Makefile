# Builds the examples against an installed Cohort, into the current directory. See cohort-examples(7).
#   make -f "$(pkg-config --variable=examplesdir cohort)/Makefile"
# Cohort's own build uses Makefile.inc, and not this file.
here := $(dir $(lastword $(MAKEFILE_LIST)))
VPATH = $(here)

CFLAGS ?= -O2
FFLAGS ?= -O2
NVCC ?= nvcc
# The compiler that Cohort's module was built with. Make's own default is f77.
ifeq ($(origin FC),default)
FC = gfortran
endif

ifneq ($(shell pkg-config --exists cohort && echo found),found)
$(error pkg-config doesn't find Cohort; add the lib/pkgconfig under its prefix to PKG_CONFIG_PATH)
endif
cohort_cflags := $(shell pkg-config --cflags cohort)
cohort_libs := $(shell pkg-config --libs cohort)

c_programs = fft fields first particles poisson
fortran_programs := $(shell pkg-config --exists cohort-fortran && echo heat)
headers := $(wildcard $(here)*.h)

all: $(c_programs) $(fortran_programs) sockets.so

$(c_programs): %: %.c $(headers)
	$(CC) $(CFLAGS) $(cohort_cflags) $< $(LDFLAGS) $(cohort_libs) -lm -o $@

heat: heat.f90
	$(FC) $(FFLAGS) $< $(LDFLAGS) $(shell pkg-config --cflags --libs cohort-fortran) -o $@

sockets.so: transport.c
	$(CC) $(CFLAGS) -shared -fPIC $(cohort_cflags) $< $(LDFLAGS) -o $@

poisson_cuda: poisson_cuda.cu $(headers)
	$(NVCC) -std=c++20 -forward-unknown-to-host-compiler $(NVCCFLAGS) $(cohort_cflags) $< $(cohort_libs) -o $@

clean:
	rm -f $(c_programs) heat sockets.so poisson_cuda

.PHONY: all clean
