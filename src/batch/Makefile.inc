libinternal_la_SOURCES += \
  %D%/batch.cpp %D%/batch.hpp \
  %D%/derived_calls.hpp \
  %D%/fused_call.cpp %D%/fused_call.hpp \
  %D%/fusion.cpp %D%/fusion.hpp \
  %D%/gpu_batch.cpp %D%/gpu_batch.hpp \
  %D%/gpu_staging.cpp %D%/gpu_staging.hpp \
  %D%/independence.cpp %D%/independence.hpp \
  %D%/pairing.cpp %D%/pairing.hpp \
  %D%/partner.cpp %D%/partner.hpp \
  %D%/plan.cpp %D%/plan.hpp \
  %D%/plan_messages.cpp %D%/plan_messages.hpp \
  %D%/recorder.cpp %D%/recorder.hpp
