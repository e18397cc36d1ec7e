libinternal_la_SOURCES += \
  %D%/by_copies.cpp \
  %D%/by_nccl.cpp %D%/by_nccl.hpp \
  %D%/set.cpp %D%/set.hpp \
  %D%/work.hpp
