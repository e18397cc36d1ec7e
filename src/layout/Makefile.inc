libinternal_la_SOURCES += \
  %D%/cursor.cpp %D%/cursor.hpp \
  %D%/item_set.hpp \
  %D%/layout.cpp %D%/layout.hpp \
  %D%/movers.hpp \
  %D%/runs.cpp %D%/runs.hpp \
  %D%/sweep.cpp %D%/sweep.hpp \
  %D%/transpose.cpp %D%/transpose.hpp
