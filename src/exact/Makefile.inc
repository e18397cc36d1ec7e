libinternal_la_SOURCES += \
  %D%/gpu_adder.cpp %D%/gpu_adder.hpp \
  %D%/gpu_scratch.cpp %D%/gpu_scratch.hpp \
  %D%/gpu_staging.cpp %D%/gpu_staging.hpp \
  %D%/packed_call.cpp %D%/packed_call.hpp \
  %D%/sums.cpp %D%/sums.hpp
