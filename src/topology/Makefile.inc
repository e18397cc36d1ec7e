libinternal_la_SOURCES += \
  %D%/assignment.cpp %D%/assignment.hpp \
  %D%/discovery.cpp %D%/discovery.hpp \
  %D%/machine.cpp %D%/machine.hpp \
  %D%/oversubscription.cpp %D%/oversubscription.hpp \
  %D%/placement.cpp %D%/placement.hpp
