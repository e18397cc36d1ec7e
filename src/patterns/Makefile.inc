libinternal_la_SOURCES += \
  %D%/aliasing.cpp %D%/aliasing.hpp \
  %D%/bins.cpp %D%/bins.hpp \
  %D%/block.cpp %D%/block.hpp \
  %D%/box_directory.cpp %D%/box_directory.hpp \
  %D%/decomposition.cpp %D%/decomposition.hpp \
  %D%/from_boxes.cpp %D%/from_ids.cpp %D%/from_ranks.cpp \
  %D%/holdings.cpp %D%/holdings.hpp \
  %D%/id_directory.hpp %D%/id_runs.cpp %D%/id_table.hpp %D%/id_tables.cpp \
  %D%/pattern.hpp \
  %D%/region.cpp %D%/region.hpp \
  %D%/set_up.cpp %D%/set_up.hpp \
  %D%/shares.cpp %D%/shares.hpp \
  %D%/sources.hpp \
  %D%/sparse_exchange.cpp %D%/sparse_exchange.hpp \
  %D%/tilings.cpp %D%/tilings.hpp
