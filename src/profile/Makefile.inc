libinternal_la_SOURCES += \
  %D%/counters.cpp %D%/counters.hpp \
  %D%/gather.cpp %D%/gather.hpp \
  %D%/profiler.cpp %D%/profiler.hpp \
  %D%/report.cpp %D%/report.hpp \
  %D%/trace_file.cpp %D%/trace_file.hpp
