libinternal_la_SOURCES += \
  %D%/pattern.hpp
