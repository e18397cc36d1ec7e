check_PROGRAMS += %D%/unit
TESTS += %D%/suites.sh
EXTRA_DIST += %D%/suites.sh
%C%_unit_CPPFLAGS = $(TEST_CPPFLAGS)
%C%_unit_LDADD = tests/support/libsupport.la libinternal.la $(BOOST_TEST_LIBS)
%C%_unit_SOURCES = \
  %D%/main.cpp
%C%_unit_SOURCES += %D%/algorithms.cpp %D%/simulated_call.cpp %D%/simulated_call.hpp \
  %D%/simulator.cpp %D%/simulator.hpp %D%/simulator_results.cpp %D%/simulated_values.cpp %D%/simulated_values.hpp
%C%_unit_SOURCES += %D%/hierarchy.cpp %D%/simulated_job.cpp %D%/simulated_job.hpp
%C%_unit_SOURCES += %D%/selection.cpp %D%/tuning.cpp
%C%_unit_SOURCES += %D%/exact_folds.cpp %D%/kernels.cpp %D%/types.cpp
%C%_unit_SOURCES += %D%/layouts.cpp %D%/pool.cpp
%C%_unit_SOURCES += %D%/decomposition.cpp %D%/directories.cpp
%C%_unit_SOURCES += %D%/item_tables.cpp %D%/nccl_network.cpp
%C%_unit_SOURCES += %D%/topology.cpp
%C%_unit_SOURCES += %D%/report.cpp
%C%_unit_SOURCES += %D%/roll_call.cpp
%C%_unit_SOURCES += %D%/data_tags.cpp
%C%_unit_SOURCES += %D%/diagnosis.cpp
%C%_unit_SOURCES += %D%/traffic.cpp %D%/line_tracer.cpp %D%/line_tracer.hpp

%C%_unit_SOURCES += %D%/modules.cpp
sample_modules = %D%/sample.la %D%/stranger.la
check_LTLIBRARIES += $(sample_modules)
EXTRA_%C%_unit_DEPENDENCIES = $(sample_modules)
%C%_sample_la_SOURCES = %D%/sample_module.c
%C%_sample_la_LDFLAGS = $(MODULE_LDFLAGS) -rpath /nowhere
%C%_stranger_la_SOURCES = %D%/sample_module.c
%C%_stranger_la_CPPFLAGS = $(AM_CPPFLAGS) -DSAMPLE_ABI=999
%C%_stranger_la_LDFLAGS = $(%C%_sample_la_LDFLAGS)
