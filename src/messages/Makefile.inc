libinternal_la_SOURCES += \
  %D%/gpu_link.cpp %D%/gpu_link.hpp \
  %D%/router.cpp %D%/router.hpp \
  %D%/send_recv.cpp %D%/send_recv.hpp
