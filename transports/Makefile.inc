libinternal_la_SOURCES += \
  %D%/built_in.h \
  %D%/common/entry.hpp \
  %D%/mpi/awareness.cpp %D%/mpi/awareness.hpp \
  %D%/mpi/calls.cpp %D%/mpi/calls.hpp \
  %D%/mpi/collectives.cpp %D%/mpi/collectives.hpp \
  %D%/mpi/link.cpp %D%/mpi/link.hpp \
  $(shm_sources)

shm_sources = \
  %D%/shm/attachment.cpp %D%/shm/attachment.hpp \
  %D%/shm/descriptor_socket.cpp %D%/shm/descriptor_socket.hpp \
  %D%/shm/floor.cpp %D%/shm/floor.hpp \
  %D%/shm/liveness.cpp %D%/shm/liveness.hpp \
  %D%/shm/shared_file.cpp %D%/shm/shared_file.hpp \
  %D%/shm/collectives/call_state.hpp \
  %D%/shm/collectives/call_view.hpp \
  %D%/shm/collectives/chunked.hpp \
  %D%/shm/collectives/collective_segment.cpp %D%/shm/collectives/collective_segment.hpp \
  %D%/shm/collectives/dataflow.hpp \
  %D%/shm/collectives/link.cpp \
  %D%/shm/collectives/long_fold.cpp %D%/shm/collectives/long_fold.hpp \
  %D%/shm/collectives/pipeline.cpp %D%/shm/collectives/pipeline.hpp \
  %D%/shm/collectives/segment_layout.hpp \
  %D%/shm/collectives/single.hpp \
  %D%/shm/collectives/single_copy.cpp %D%/shm/collectives/single_copy.hpp \
  %D%/shm/messages/message_segment.cpp %D%/shm/messages/message_segment.hpp \
  %D%/shm/messages/ring.hpp

# ---- Loadable modules ----
moduledir = $(libdir)/cohort
module_LTLIBRARIES =
MODULE_LDFLAGS = -module -avoid-version -shared -Wl,--enable-new-dtags \
  -Wl,--version-script=$(srcdir)/%D%/module.map
EXTRA_DIST += %D%/module.map

# A module imports nothing from libcohort, so it has its own copy of these.
noinst_LTLIBRARIES += %D%/libsupport.la
%C%_libsupport_la_SOURCES = src/support/error.cpp src/support/text.cpp

include transports/cuda/Makefile.inc
include transports/nccl/Makefile.inc

# libcohort looks in the directory "cohort" beside itself, in the build tree too.
.PHONY: modules
modules: $(module_LTLIBRARIES)
	@$(MKDIR_P) .libs/cohort
	@for module in `echo $(module_LTLIBRARIES) | sed 's,\([^/ ]*\)\.la,.libs/\1.so,g'`; do \
	  ln -sf ../../$$module .libs/cohort/ || exit; \
	done
all-local: modules
