libinternal_la_SOURCES += \
  %D%/agree.cpp %D%/agree.hpp \
  %D%/attempt.cpp %D%/attempt.hpp \
  %D%/census.cpp %D%/census.hpp \
  %D%/communicators.cpp %D%/communicators.hpp \
  %D%/connect.cpp %D%/connect.hpp \
  %D%/control_channel.cpp %D%/control_channel.hpp \
  %D%/handshake.cpp %D%/handshake.hpp \
  %D%/hardware.cpp %D%/hardware.hpp \
  %D%/inquiry.cpp %D%/inquiry.hpp \
  %D%/message_oob.cpp %D%/message_oob.hpp \
  %D%/oob.hpp \
  %D%/peer_table.cpp %D%/peer_table.hpp \
  %D%/retirement.cpp %D%/retirement.hpp \
  %D%/roll_call.cpp %D%/roll_call.hpp \
  %D%/stall.cpp %D%/stall.hpp %D%/stall_report.cpp %D%/stall_report.hpp \
  %D%/subset_barrier.cpp %D%/subset_barrier.hpp \
  %D%/survey.cpp %D%/survey.hpp \
  %D%/transports.cpp %D%/transports.hpp \
  %D%/wait_clock.hpp \
  %D%/watchdog.cpp %D%/watchdog.hpp %D%/watchdog_answers.cpp %D%/watchdog_message.hpp
