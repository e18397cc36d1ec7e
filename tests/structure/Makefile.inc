TESTS += %D%/layers.sh %D%/abi.sh %D%/tables.sh
EXTRA_DIST += %D%/layers.sh %D%/layers.awk %D%/abi.sh %D%/abi.awk %D%/abi.txt %D%/tables.sh
AM_TESTS_ENVIRONMENT += export TABLES_CXX='$(CXX) $(MPI_CPPFLAGS) $(CPPFLAGS)';

TESTS += %D%/headers.sh %D%/harness.sh
EXTRA_DIST += %D%/headers.sh %D%/harness.sh %D%/suites.sh
AM_TESTS_ENVIRONMENT += export TEST_CC='$(CC)' TEST_CXX='$(CXX)';
if HAVE_BOOST_TEST
TESTS += %D%/suites.sh
endif

record-abi: libcohort.la libcohort-pmpi.la
	$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/%D%/abi.sh --record
.PHONY: record-abi
