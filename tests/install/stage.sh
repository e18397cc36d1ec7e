#!/usr/bin/env bash
# From the top of the source, with a finished build/: installs, checks and uninstalls it, and checks the tarball.
set -euo pipefail
export LC_ALL=C
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# The prefix is linked into the libraries, so the installation is staged, which also tries its relocation.
make -s -C build install DESTDIR="$stage" >/dev/null
make -s -C build installcheck DESTDIR="$stage"
make -s -C build uninstall DESTDIR="$stage" >/dev/null
if find "$stage" ! -type d | sed 's/^/left by uninstall: /' | grep .; then exit 1; fi
echo "PASS: uninstall leaves nothing"

make -s -C build dist distdir=packed
mv build/packed.tar.gz "$stage"
tracked=$(git ls-files | grep -v '^\.' | sort)
if comm -23 - <(tar tzf "$stage/packed.tar.gz" | cut -d/ -f2- | sort) <<<"$tracked" | sed 's/^/not in the tarball: /' | grep .; then
  exit 1
fi
echo "PASS: the tarball holds every file"
