libinternal_la_SOURCES += \
  %D%/addressing.hpp \
  %D%/exchange.cpp %D%/exchange.hpp \
  %D%/exchanger.cpp %D%/exchanger.hpp \
  %D%/field.hpp \
  %D%/gpu/device_exchanger.cpp %D%/gpu/device_exchanger.hpp \
  %D%/gpu/graph_cache.cpp %D%/gpu/graph_cache.hpp \
  %D%/gpu/item_table.cpp %D%/gpu/item_table.hpp \
  %D%/gpu/nccl_exchange.cpp %D%/gpu/nccl_exchange.hpp \
  %D%/gpu/packed_messages.cpp %D%/gpu/packed_messages.hpp \
  %D%/gpu/packer.cpp %D%/gpu/packer.hpp \
  %D%/gpu/placement.cpp %D%/gpu/placement.hpp \
  %D%/gpu/routed_exchange.cpp %D%/gpu/routed_exchange.hpp \
  %D%/gpu/stager.cpp %D%/gpu/stager.hpp \
  %D%/gpu_exchanger.hpp \
  %D%/graph.cpp %D%/graph.hpp \
  %D%/incoming.cpp %D%/incoming.hpp \
  %D%/itinerary.cpp %D%/itinerary.hpp \
  %D%/message_cursor.cpp %D%/message_cursor.hpp \
  %D%/outgoing.cpp %D%/outgoing.hpp \
  %D%/pieces.cpp %D%/pieces.hpp \
  %D%/signature.cpp %D%/signature.hpp
