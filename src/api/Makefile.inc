libinternal_la_SOURCES += \
  %D%/arguments.hpp \
  %D%/batches.cpp \
  %D%/collectives.cpp \
  %D%/description.cpp %D%/description.hpp \
  %D%/device_sets.cpp \
  %D%/drop_in.cpp \
  %D%/errors.cpp \
  %D%/exact.cpp \
  %D%/exchanges.cpp \
  %D%/gpus.cpp \
  %D%/groups.cpp \
  %D%/messages.cpp \
  %D%/named_groups.cpp \
  %D%/patterns.cpp \
  %D%/queries.cpp \
  %D%/refusals.cpp \
  %D%/requests.cpp \
  %D%/timer.cpp %D%/timer.hpp \
  %D%/transports.cpp \
  %D%/types.cpp \
  %D%/values.cpp
