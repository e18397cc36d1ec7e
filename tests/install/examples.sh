#!/usr/bin/env bash
# examples.sh DESTDIR PKGCONFIGDIR: the installed examples are complete, and build and run as cohort-examples(7) says.
set -euo pipefail
stage=$1 pkgconfigdir=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The installation may be a staged one.
for package in "$stage$pkgconfigdir"/cohort*.pc; do
  sed -E "s|^([a-z_]*)=/|\1=$stage/|" "$package" >"${package##*/}"
done
export PKG_CONFIG_PATH=$scratch
examples=$(pkg-config --variable=examplesdir cohort)

while read -r file; do
  cmp "$top_srcdir/examples/$file" "$examples/$file"
done < <(cd "${top_srcdir:?}/examples" && find . -type f -regex '.*\(/Makefile\|\.\(c\|cpp\|cu\|f90\|h\|sbatch\)\)')
cmp "$top_srcdir/docs/tutorial.md" "$examples/../tutorial.md"
echo "PASS: every example is installed"

MAKEFLAGS='' make -s -j2 -f "$examples/Makefile" CFLAGS=-O0 FFLAGS=-O0
"$top_srcdir/tests/launch" 2 ./poisson 20 >out
grep -q ': correct$' out
echo "PASS: the installed examples build"
