libinternal_la_SOURCES += \
  %D%/matching.cpp %D%/matching.hpp \
  %D%/members.hpp \
  %D%/operations.hpp %D%/steps.hpp %D%/gather.cpp %D%/replicate.cpp %D%/scatter.cpp %D%/sum.cpp \
  %D%/over_group.cpp %D%/over_group.hpp \
  %D%/over_set.cpp %D%/over_set.hpp \
  %D%/pack_cursor.cpp %D%/pack_cursor.hpp \
  %D%/reading.cpp %D%/reading.hpp \
  %D%/result.cpp %D%/result.hpp \
  %D%/schema.cpp %D%/schema.hpp
