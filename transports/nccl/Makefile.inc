if HAVE_NCCL
module_LTLIBRARIES += %D%/nccl.la
%C%_nccl_la_SOURCES = \
  %D%/calls.cpp %D%/calls.hpp \
  %D%/card.hpp \
  %D%/communicator.cpp %D%/communicator.hpp \
  %D%/connections.hpp \
  %D%/link.cpp
%C%_nccl_la_CPPFLAGS = $(AM_CPPFLAGS) $(NCCL_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_nccl_la_LDFLAGS = $(MODULE_LDFLAGS)
%C%_nccl_la_LIBADD = transports/libsupport.la $(NCCL_LIBS) $(DL_LIBS)
endif
