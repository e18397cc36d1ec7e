libinternal_la_SOURCES += \
  %D%/account.cpp %D%/account.hpp \
  %D%/event.cpp %D%/event.hpp \
  %D%/job.cpp %D%/job.hpp \
  %D%/profile.cpp %D%/profile.hpp \
  %D%/report.cpp %D%/report.hpp \
  %D%/summary.cpp %D%/summary.hpp \
  %D%/trace.cpp %D%/trace.hpp \
  %D%/trace_file.cpp %D%/trace_file.hpp \
  %D%/tree.cpp %D%/tree.hpp
