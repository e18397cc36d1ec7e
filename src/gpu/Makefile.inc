libinternal_la_SOURCES += \
  %D%/arbiter.cpp %D%/arbiter.hpp \
  %D%/awaited.hpp \
  %D%/binding.hpp \
  %D%/copier.cpp %D%/copier.hpp \
  %D%/device.cpp %D%/device.hpp \
  %D%/memory.cpp %D%/memory.hpp \
  %D%/nccl.cpp %D%/nccl.hpp \
  %D%/nccl_network.cpp %D%/nccl_network.hpp \
  %D%/nccl_trial.cpp %D%/nccl_trial.hpp \
  %D%/ordering.cpp %D%/ordering.hpp \
  %D%/pipeline.hpp \
  %D%/relay.cpp %D%/relay.hpp \
  %D%/staging_buffer.cpp %D%/staging_buffer.hpp
