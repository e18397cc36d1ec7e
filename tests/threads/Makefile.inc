# Needs neither MPI nor the library. Not in `make check`, since not every compiler has ThreadSanitizer.
EXTRA_PROGRAMS = %D%/shm
CLEANFILES += %D%/shm$(EXEEXT)
%C%_shm_SOURCES = %D%/shm.cpp $(shm_sources) src/support/copy.cpp src/support/error.cpp src/support/pool.cpp \
  src/support/caches.cpp src/support/text.cpp src/support/quarantine.cpp src/messages/matching/matcher.cpp \
  src/messages/intra_node/intra_node.cpp \
  src/messages/intra_node/posted_table.cpp \
  src/messages/intra_node/queue_lock.cpp \
  src/messages/intra_node/receiver.cpp \
  src/messages/intra_node/sender.cpp
# The fences that GCC warns of order only what the kernel copies, which the sanitizer does not see.
%C%_shm_CXXFLAGS = $(AM_CXXFLAGS) -fsanitize=thread -Wno-unknown-warning-option -Wno-tsan
%C%_shm_LDFLAGS = -Wl,--wrap=mmap -Wl,--wrap=munmap -Wl,--wrap=process_vm_writev
%C%_shm_CPPFLAGS = $(AM_CPPFLAGS) -DCOHORT_ASSERTIONS

other_tests += %D%/races.sh
check-races: %D%/shm$(EXEEXT)
	@$(MAKE) $(only) TESTS=%D%/races.sh
.PHONY: check-races
