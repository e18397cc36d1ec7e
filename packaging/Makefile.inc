EXTRA_DIST += %D%/CohortConfig.cmake.in %D%/CohortConfigVersion.cmake.in %D%/modulefile.in

# Written when installing, which is when the directories are final.
cmakedir = $(libdir)/cmake/Cohort
modulefiledir = $(datadir)/modulefiles/cohort
fill_in = $(SED) -e 's|@prefix[@]|$(prefix)|g' -e 's|@bindir[@]|$(bindir)|g' -e 's|@libdir[@]|$(libdir)|g' \
  -e 's|@includedir[@]|$(includedir)|g' -e 's|@mandir[@]|$(mandir)|g' -e 's|@PACKAGE_VERSION[@]|$(PACKAGE_VERSION)|g' \
  -e 's|@MPI_CPPFLAGS[@]|$(MPI_CPPFLAGS)|g' -e 's|@MPI_LIBS[@]|$(MPI_LIBS)|g' -e 's|@MPI_FAMILY[@]|$(MPI_FAMILY)|g' \
  -e 's|@MPI_FCFLAGS[@]|$(MPI_FCFLAGS)|g' -e 's|@MPI_FCLIBS[@]|$(MPI_FCLIBS)|g'

install-data-local: install-packaging
install-packaging:
	$(MKDIR_P) "$(DESTDIR)$(cmakedir)" "$(DESTDIR)$(modulefiledir)"
	umask 022 && for file in CohortConfig.cmake CohortConfigVersion.cmake; do \
	  $(fill_in) $(srcdir)/%D%/$$file.in >"$(DESTDIR)$(cmakedir)/$$file" || exit; \
	done
	umask 022 && $(fill_in) $(srcdir)/%D%/modulefile.in >"$(DESTDIR)$(modulefiledir)/$(PACKAGE_VERSION)"

uninstall-local: uninstall-packaging
uninstall-packaging:
	rm -f "$(DESTDIR)$(cmakedir)/CohortConfig.cmake" "$(DESTDIR)$(cmakedir)/CohortConfigVersion.cmake" \
	  "$(DESTDIR)$(modulefiledir)/$(PACKAGE_VERSION)"

EXTRA_DIST += tests/install/examples.sh
EXTRA_DIST += tests/install/CMakeLists.txt tests/install/check.sh tests/install/foreign.c tests/install/stage.sh
installcheck-local:
	$(AM_TESTS_ENVIRONMENT) CC='$(CC)' CXX='$(CXX)' FC='$(FC)' \
	  bash $(srcdir)/tests/install/check.sh "$(DESTDIR)$(libdir)" "$(DESTDIR)$(includedir)"
	$(AM_TESTS_ENVIRONMENT) CC='$(CC)' FC='$(FC)' bash $(srcdir)/tests/install/examples.sh "$(DESTDIR)" "$(pkgconfigdir)"

.PHONY: install-packaging uninstall-packaging
