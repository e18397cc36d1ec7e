#!/usr/bin/env bash
# The manual covers the library, and its examples compile. man/Makefile.inc states the rules.
set -euo pipefail
shopt -s nullglob
export LC_ALL=C

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0

# none PROBLEM LINES: there must be no such lines.
none() {
  [[ -n $2 ]] || return 0
  printf 'FAILED: %s:\n%s\n' "$1" "$2"
  status=1
}

# absent FILE PREFIX SUFFIX: the input's lines that the file doesn't hold between the two patterns.
absent() {
  local word
  while read -r word; do grep -qE -- "$2$word$3" "$1" || echo "$word"; done
}

undescribed_members() {
  local section type page
  while read -r section type page; do
    sed -n "s/^$type //p" "$scratch/types" | absent "$source/man/$page.$section" '^\.(.* )?(Fn|Va) (.* )?' '( |$)' |
      sed "s/^/$type: /"
  done < <(grep '_t ' "$scratch/names")
}

source=${top_srcdir:?}
pages=("$source"/man/*.[1-9])
awk -f "$source/man/names.awk" "${pages[@]}" >"$scratch/names"
awk -v directory="$scratch" -f "$source/tests/docs/extract.awk" "${pages[@]}" "$source"/README.m[d]
nm -D --defined-only .libs/libcohort.so | awk '$2 == "T" && $3 !~ /@COHORT_PRIVATE$/ { sub(/@.*/, "", $3); print $3 }' >"$scratch/functions"
grep -qx cohort_init "$scratch/functions"
awk -f "$source/tests/docs/types.awk" "$source"/include/*.h >"$scratch/types"
grep -qx 'cohort_options_t tag' "$scratch/types"
grep -qx 'cohort_transport_t open' "$scratch/types"

none "functions that no page names" "$(absent "$scratch/names" '^3 ' ' ' <"$scratch/functions")"
none "functions with no prototype in a page" "$(absent "$scratch/synopses.c" ' ' '\(' <"$scratch/functions")"
none "types that no page names" "$(awk 'NF == 1' "$scratch/types" | absent "$scratch/names" ' ' ' ')"
none "members that their type's page lacks" "$(undescribed_members)"
none "programs that cohort-examples(7) lacks" \
  "$(cd "$source/examples" && printf '%s\n' *.{c,cpp,cu,f90,sbatch} | absent "$source/man/cohort-examples.7" '^\.It Pa ' '$')"
none "names that two pages claim" "$(cut -d' ' -f1,2 "$scratch/names" | sort | uniq -d)"
none "pages that man/Makefile.inc lacks" "$(printf '%s\n' "${pages[@]##*/}" | grep -vxFf <(tr ' /' '\n' <<<"${MAN_PAGES:?}"))"
none "pages that cohort(7) doesn't list" \
  "$(printf '%s\n' "${pages[@]##*/}" | grep -vx cohort.7 | tr . ' ' | absent "$source/man/cohort.7" '^\.It Xr ' '$')"
none "settings that cohort(7) lacks" \
  "$(sed -n 's/.*Setting{"\(COHORT_[A-Z_]*\)".*/\1/p' "$source/src/support/settings.cpp" |
    absent "$source/man/cohort.7" '^\.It .*Ev ' '\b')"
for heading in NAME LIBRARY SYNOPSIS DESCRIPTION 'RETURN VALUES' EXAMPLES ERRORS 'SEE ALSO'; do
  none "pages without $heading" "$(grep -Lx "\.Sh $heading" "$source"/man/*.3)"
done

read -ra compiler <<<"${EXAMPLE_CC:?}"
examples=("$scratch"/example*.c)
echo "$(wc -l <"$scratch/functions") functions, ${#pages[@]} pages, ${#examples[@]} examples"
((${#examples[@]} > 0))
"${compiler[@]}" -I"$source/include" -Werror -fsyntax-only "$scratch"/*.c || status=1
exit $status
