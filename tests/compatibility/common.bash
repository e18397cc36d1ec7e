# Shared by the tests of compatibility, which run in the build directory. The files in 0.1 are that release's, and are
# never edited.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"

unset "${!COHORT_@}"
old=$top_srcdir/tests/compatibility/0.1
read -ra cc <<<"${EXAMPLE_CC:?run this through make}"
read -ra libraries <<<"-L$PWD/.libs -Wl,-rpath,$PWD/.libs -lcohort ${EXAMPLE_LIBS?}"

# build_old SOURCE: makes a program in $scratch with the old headers alone. A new compiler may warn of an old file.
build_old() { "${cc[@]}" -w -I"$old/include" "$1" -o "$scratch/$(basename "$1" .c)" "${libraries[@]}" -lm; }
