# Builds the library against SimGrid's MPI, into the one program that each simulated rank loads a copy of.
# The project's Makefile passes top_srcdir, SOURCES, FLAGS and LIBS.
VPATH = $(top_srcdir)
own = $(addprefix tests/cluster/simgrid/,main.cpp shims.cpp)
objects = $(patsubst %.cpp,simgrid/%.o,$(filter %.cpp,$(SOURCES)) $(own))
# See shims.cpp.
wrapped = PMPI_Test PMPI_Isend PMPI_Iallreduce _Znwm _ZdlPv _ZdlPvm

simgrid/program: $(objects)
	@smpicxx -s -o $@ $^ $(wrapped:%=-Wl,--wrap=%) $(LIBS)

# As a plain compiler, which leaves malloc and free alone.
simgrid/%.o: %.cpp
	@mkdir -p $(@D)
	@echo "  SMPICXX  $*.cpp"
	@SMPI_PRETEND_CC=1 smpicxx -std=c++20 -O1 -MMD -MP $(FLAGS) -c $< -o $@ >/dev/null

-include $(objects:.o=.d)
