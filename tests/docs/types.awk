# Prints "TYPE" for each typedef of the given C headers, and "TYPE MEMBER" for each member of a struct. Of the headers
# for modules it takes only the tables, which are the structs that begin with their size.
function declare(type,  count, names, i) {
  if (FILENAME ~ /cohort_(transport|device)\.h$/ && !is_table) return
  print type
  count = split(members, names, " ")
  for (i = 1; i <= count; ++i) print type, names[i]
}

function type_on_line() { return match($0, /cohort_[a-z0-9_]*_t[;)]/) ? substr($0, RSTART, RLENGTH - 1) : "" }

{ sub(/ *\/\*.*/, "") }

/^(typedef|struct) / { members = ""; is_table = 0 }
/^typedef .*;$/ { declare(type_on_line()); next }
/^(typedef struct|typedef enum|struct) .*[{]$/ { is_open = 1; is_struct = /struct/; tag = $1 == "struct" ? $2 "_t" : ""; next }
is_open && /^}/ { is_open = 0; declare(tag != "" ? tag : type_on_line()); next }

!is_open || !is_struct || !/^  [a-z]/ { next }
/ struct_size;/ { is_table = 1; next }
/ (opaque|bytes)\[/ { next } # private
match($0, /\(\*[a-z_]+\)/) { members = members " " substr($0, RSTART + 2, RLENGTH - 3); next }
{ for (i = 2; i <= NF; ++i) if ($i ~ /[,;]$/) { gsub(/\[.*|[*,;]/, "", $i); members = members " " $i } }
