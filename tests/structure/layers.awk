# Reads sources, named from the root of the tree, and prints each include that breaks docs/architecture.md's order,
# and each circle of folders that include each other.
BEGIN {
  count = split("api values device_sets exact patterns batch group profile exchange collectives messages bootstrap " \
    "gpu progress layout reduce topology support", names)
  for (i = 1; i <= count; ++i) depth["src/" names[i]] = i
  # Groups are made with MPI, and know the built-in transports.
  count = split("bootstrap group profile", names)
  for (i = 1; i <= count; ++i) also["src/" names[i]] = "^transports/(built_in[.]h|common/|mpi/(calls|awareness)[.]hpp|shm/floor[.]hpp)"
  # Messages work on the rings themselves, so that one matcher serves shared memory and the links.
  also["src/messages"] = "^transports/shm/messages/"
  # What the parts outside that stack may include, besides include/ and their own files.
  may["include"] = "^$"
  may["src/fortran"] = "^src/(layout|support)/"
  may["src/pmpi"] = "^src/(layout|support)/"
  may["src/tools"] = "^src/(support|topology)/"
  may["transports"] = "^(src/support/|transports/(common/|built_in[.]h))"
  may["transports/cuda"] = may["transports"] "|^src/reduce/(catalogue|exact_number|exact_rounding|formats|methods|operators|types)[.]hpp"

  # Headers that bring another library with them, and who may include those.
  users["^((cohort_)?mpi(-ext)?[.]h|support/mpi_make[.]hpp)$"] = \
    "^(include/cohort(_mpi[.]h|[.]hpp)|src/(api|bootstrap|fortran|group|pmpi|profile|tools)/|src/support/(drop_in[.]h|mpi_make[.]hpp)|transports/mpi/)"
  users["^(cuda|nvml|cub/|thrust/)"] = "^transports/(cuda|nccl)/"
  users["^nccl"] = "^(transports/nccl/|src/tools/bench/nccl[.]cpp)"
  users["^hwloc"] = "^src/topology/.*[.]cpp$"
}

function part_of(path, words) {
  return split(path, words, "/") > 2 ? words[1] "/" words[2] : words[1]
}

function folder_of(path) {
  sub(/\/[^\/]*$/, "", path)
  return path
}

# A depth-first search. `trail` is the way here.
function visit(folder, trail, count, i, next_folders) {
  if (state[folder] == "open") {
    print "folders include each other: " trail folder
    failed = 1
  }
  if (state[folder] != "") return
  state[folder] = "open"
  count = split(uses[folder], next_folders)
  for (i = 1; i <= count; ++i) visit(next_folders[i], trail folder " -> ")
  state[folder] = "done"
}

function is_allowed(part, target) {
  if (part_of(target) == part) return 1
  if (part in also && target ~ also[part]) return 1
  if (part in depth) return part_of(target) in depth && depth[part_of(target)] > depth[part]
  if (part in may) return target ~ may[part]
  return part ~ /^transports/ && target ~ may["transports"]
}

function complain(reason) {
  print FILENAME ":" FNR ": " reason
  failed = 1
}

FNR == 1 {
  part = part_of(FILENAME)
  if (!(part in depth || part in may || part ~ /^transports/)) complain(part " has no place among the layers")
}

/^[ \t]*#[ \t]*include[ \t]*["<]/ {
  split($0, pieces, /["<>]/)
  header = pieces[2]
  for (pattern in users) if (header ~ pattern && FILENAME !~ users[pattern]) complain(header " doesn't belong here")
  is_ours = $0 ~ /include[ \t]*"/ || ("src/" part_of(header)) in depth || header ~ /^transports\//
  if (!is_ours || header ~ /^cohort[a-z_]*[.]h(pp)?$/) next
  target = header ~ /^transports\// ? header : "src/" header
  if (header ~ /[.][.]/ || !is_allowed(part, target)) complain(part " may not include " header)
  from = folder_of(FILENAME)
  to = folder_of(target)
  if (from != to && !seen[from, to]++) uses[from] = uses[from] " " to
  folders[from] = 1
}

END {
  for (folder in folders) visit(folder, "")
  exit failed
}
