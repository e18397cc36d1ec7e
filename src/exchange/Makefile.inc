libinternal_la_SOURCES += \
  %D%/graph.hpp \
  %D%/pieces.hpp
