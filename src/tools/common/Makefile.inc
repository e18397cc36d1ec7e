noinst_LTLIBRARIES += libtools.la
libtools_la_SOURCES = %D%/modules.cpp %D%/modules.hpp %D%/require.hpp
libtools_la_LIBADD = $(DL_LIBS)
