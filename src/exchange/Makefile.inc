libinternal_la_SOURCES += \
  %D%/addressing.hpp \
  %D%/exchange.cpp %D%/exchange.hpp \
  %D%/exchanger.cpp %D%/exchanger.hpp \
  %D%/field.hpp \
  %D%/graph.cpp %D%/graph.hpp \
  %D%/incoming.cpp %D%/incoming.hpp \
  %D%/itinerary.cpp %D%/itinerary.hpp \
  %D%/message_cursor.cpp %D%/message_cursor.hpp \
  %D%/outgoing.cpp %D%/outgoing.hpp \
  %D%/pieces.cpp %D%/pieces.hpp \
  %D%/signature.cpp %D%/signature.hpp
