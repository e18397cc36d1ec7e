libinternal_la_SOURCES += \
  %D%/exact.cpp %D%/exact.hpp %D%/exact_number.hpp %D%/exact_rounding.hpp %D%/exact_terms.cpp \
  %D%/exact_short.cpp %D%/exact_short.hpp \
  %D%/handles.hpp \
  %D%/exact_folds.hpp \
  %D%/instruction_sets.cpp %D%/instruction_sets.hpp \
  %D%/operators.cpp %D%/operators.hpp \
  %D%/pairing.cpp \
  %D%/reduction.cpp %D%/reduction.hpp \
  %D%/types.cpp %D%/types.hpp

# The kernels choose between results that they have already computed, which GCC vectorises only if it may compute both.
# That changes no result.
noinst_LTLIBRARIES += %D%/libkernels.la
libinternal_la_LIBADD += %D%/libkernels.la
%C%_libkernels_la_CXXFLAGS = $(AM_CXXFLAGS) -ftree-vectorize -fno-trapping-math
%C%_libkernels_la_SOURCES = \
  %D%/catalogue.hpp %D%/formats.hpp %D%/methods.hpp \
  %D%/kernels.hpp %D%/kernel_loops.hpp %D%/kernels_portable.cpp
if X86_64
libinternal_la_SOURCES += %D%/exact_fold_loops.hpp %D%/exact_folds_avx2.cpp %D%/exact_folds_avx512.cpp
%C%_libkernels_la_SOURCES += %D%/kernel_loops_f16c.hpp %D%/kernels_avx2.cpp %D%/kernels_avx512.cpp
endif
