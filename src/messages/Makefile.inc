libinternal_la_SOURCES += \
  %D%/endpoint.cpp %D%/endpoint.hpp \
  %D%/gpu_port.cpp %D%/gpu_port.hpp \
  %D%/inter_node.cpp %D%/inter_node.hpp %D%/inter_node_parts.hpp %D%/inter_node_receiving.cpp \
  %D%/loopback.hpp \
  %D%/port.hpp \
  %D%/router.cpp %D%/router.hpp \
  %D%/send_recv.hpp \
  %D%/intra_node/intra_node.cpp %D%/intra_node/intra_node.hpp \
  %D%/intra_node/posted_table.cpp %D%/intra_node/posted_table.hpp \
  %D%/intra_node/queue_lock.cpp %D%/intra_node/queue_lock.hpp \
  %D%/intra_node/receiver.cpp %D%/intra_node/receiver.hpp \
  %D%/intra_node/sender.cpp %D%/intra_node/sender.hpp \
  %D%/matching/keyed_queues.hpp \
  %D%/matching/matcher.cpp %D%/matching/matcher.hpp \
  %D%/matching/transfer.hpp
