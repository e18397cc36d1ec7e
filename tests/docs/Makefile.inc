TESTS += %D%/manual.sh %D%/tutorial.sh
EXTRA_DIST += %D%/manual.sh %D%/extract.awk %D%/tutorial.sh %D%/types.awk
AM_TESTS_ENVIRONMENT += export EXAMPLE_CC='$(CC) $(MPI_CPPFLAGS) $(AM_CFLAGS)' MAN_PAGES='$(dist_man_MANS)';
AM_TESTS_ENVIRONMENT += export EXAMPLE_LIBS='$(LDFLAGS) $(MPI_LIBS)';
