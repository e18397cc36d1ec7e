libinternal_la_SOURCES += \
  %D%/create.cpp %D%/create.hpp \
  %D%/gpu_set_up.cpp \
  %D%/group.cpp %D%/group.hpp \
  %D%/join.cpp %D%/join.hpp \
  %D%/join_server.cpp %D%/join_server.hpp \
  %D%/registry.cpp %D%/registry.hpp \
  %D%/set_up.cpp \
  %D%/world.cpp %D%/world.hpp
