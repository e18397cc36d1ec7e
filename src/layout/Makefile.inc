libinternal_la_SOURCES += \
  %D%/cursor.hpp \
  %D%/layout.hpp \
  %D%/sweep.hpp
