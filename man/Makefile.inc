# A new page is one line here and one entry in the list in cohort(7). Each further .Nm in its NAME section is installed
# as an alias.
#
# tests/docs/manual.sh holds the pages to these rules:
# - Every exported function is in the NAME section of one page, and has a prototype there that agrees with the header.
# - Every type of the C headers is in the NAME section of one page, which names each member of a struct in a macro. Of the
#   two headers for modules, that holds for the tables.
# - cohort-examples(7) names every program in examples.
# - A page in section 3 has NAME, LIBRARY, SYNOPSIS, DESCRIPTION, RETURN VALUES, EXAMPLES, ERRORS and SEE ALSO.
# - A literal display (.Bd -literal) is a C example if it is under EXAMPLES in section 3 or includes one of Cohort's C
#   headers, unless the line before it is the comment .\" not C. So is a ```c block in README.md.
# - A C example is a whole C99 file that compiles with warnings as errors. One with no #include gets cohort_mpi.h,
#   math.h, stdio.h, stdlib.h and string.h. In a page, write a backslash as \e.
dist_man_MANS =
dist_man_MANS += %D%/cohort-bench.1
dist_man_MANS += %D%/cohort-conform.1
dist_man_MANS += %D%/cohort-info.1
dist_man_MANS += %D%/cohort-examples.7
dist_man_MANS += %D%/cohort-transport.7
dist_man_MANS += %D%/cohort-tuning.7
dist_man_MANS += %D%/cohort-patterns.7
dist_man_MANS += %D%/cohort-pmpi.7
dist_man_MANS += %D%/cohort-porting.7
dist_man_MANS += %D%/cohort-report.7
dist_man_MANS += %D%/cohort.7
dist_man_MANS += %D%/cohort-debugging.7
dist_man_MANS += %D%/cohort-cxx.7
dist_man_MANS += %D%/cohort-fortran.7
dist_man_MANS += %D%/cohort-gpu.7
dist_man_MANS += %D%/cohort_accumulator_add.3
dist_man_MANS += %D%/cohort_allreduce.3
dist_man_MANS += %D%/cohort_alltoall.3
dist_man_MANS += %D%/cohort_barrier.3
dist_man_MANS += %D%/cohort_batch_begin.3
dist_man_MANS += %D%/cohort_broadcast.3
dist_man_MANS += %D%/cohort_decompose.3
dist_man_MANS += %D%/cohort_device_set_create.3
dist_man_MANS += %D%/cohort_dtype_size.3
dist_man_MANS += %D%/cohort_exact_sum.3
dist_man_MANS += %D%/cohort_exchange.3
dist_man_MANS += %D%/cohort_gather.3
dist_man_MANS += %D%/cohort_group_abort.3
dist_man_MANS += %D%/cohort_group_create.3
dist_man_MANS += %D%/cohort_group_find.3
dist_man_MANS += %D%/cohort_group_from_mpi.3
dist_man_MANS += %D%/cohort_group_join.3
dist_man_MANS += %D%/cohort_group_set_stream.3
dist_man_MANS += %D%/cohort_init.3
dist_man_MANS += %D%/cohort_last_error.3
dist_man_MANS += %D%/cohort_nearest_gpu.3
dist_man_MANS += %D%/cohort_op_create.3
dist_man_MANS += %D%/cohort_pattern_destroy.3
dist_man_MANS += %D%/cohort_pattern_from_boxes.3
dist_man_MANS += %D%/cohort_pattern_from_halo.3
dist_man_MANS += %D%/cohort_pattern_from_ids.3
dist_man_MANS += %D%/cohort_pattern_from_ranks.3
dist_man_MANS += %D%/cohort_plan_start.3
dist_man_MANS += %D%/cohort_probe.3
dist_man_MANS += %D%/cohort_query_message_route.3
dist_man_MANS += %D%/cohort_query_route.3
dist_man_MANS += %D%/cohort_query_transport.3
dist_man_MANS += %D%/cohort_rank.3
dist_man_MANS += %D%/cohort_reduce_scatter.3
dist_man_MANS += %D%/cohort_refuse.3
dist_man_MANS += %D%/cohort_scan.3
dist_man_MANS += %D%/cohort_scatter_value.3
dist_man_MANS += %D%/cohort_send.3
dist_man_MANS += %D%/cohort_value.3
dist_man_MANS += %D%/cohort_wait.3

EXTRA_DIST += %D%/names.awk
list_aliases = cd $(srcdir) && $(AWK) -f %D%/names.awk $(dist_man_MANS) | $(AWK) '$$2 != $$3'

install-data-local: install-man-aliases
install-man-aliases: install-man
	($(list_aliases)) | while read -r section name page; do \
	  link="$(DESTDIR)$(mandir)/man$$section/$$name.$$section"; \
	  rm -f "$$link" && $(LN_S) "$$page.$$section" "$$link" || exit 1; \
	done

uninstall-local: uninstall-man-aliases
uninstall-man-aliases:
	($(list_aliases)) | while read -r section name page; do \
	  rm -f "$(DESTDIR)$(mandir)/man$$section/$$name.$$section"; \
	done

.PHONY: install-man-aliases uninstall-man-aliases
