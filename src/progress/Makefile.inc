libinternal_la_SOURCES += \
  %D%/channel.cpp %D%/channel.hpp \
  %D%/driver.hpp \
  %D%/engine.cpp %D%/engine.hpp \
  %D%/history.cpp %D%/history.hpp \
  %D%/link.cpp %D%/link.hpp \
  %D%/modules.cpp %D%/modules.hpp \
  %D%/monitor.hpp \
  %D%/request.hpp \
  %D%/signature.cpp %D%/signature.hpp \
  %D%/tags.hpp \
  %D%/task.hpp \
  %D%/thread_state.cpp %D%/thread_state.hpp \
  %D%/wait.hpp \
  %D%/waiting.cpp %D%/waiting.hpp
