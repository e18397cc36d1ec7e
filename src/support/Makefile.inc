libinternal_la_SOURCES += \
  %D%/assert.hpp \
  %D%/cache_line.hpp \
  %D%/caches.cpp %D%/caches.hpp \
  %D%/collective_traits.hpp \
  %D%/copy.cpp %D%/copy.hpp \
  %D%/drop_in.h \
  %D%/duration.cpp %D%/duration.hpp \
  %D%/error.cpp %D%/error.hpp \
  %D%/error_policy.cpp %D%/error_policy.hpp \
  %D%/free_list.hpp \
  %D%/handle.cpp %D%/handle.hpp \
  %D%/hash.hpp \
  %D%/intrusive_list.hpp \
  %D%/json.cpp %D%/json.hpp \
  %D%/log.cpp %D%/log.hpp \
  %D%/mpi_make.hpp \
  %D%/pool.cpp %D%/pool.hpp \
  %D%/quarantine.cpp %D%/quarantine.hpp \
  %D%/rank_span.hpp \
  %D%/refusal.hpp \
  %D%/rounding.hpp \
  %D%/scratch.hpp \
  %D%/serialize.hpp \
  %D%/settings.cpp %D%/settings.hpp \
  %D%/sized.hpp \
  %D%/spares.hpp \
  %D%/spin.hpp \
  %D%/text.cpp %D%/text.hpp \
  %D%/ticks.hpp \
  %D%/timing.hpp \
  %D%/word_file.cpp %D%/word_file.hpp
