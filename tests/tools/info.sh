#!/usr/bin/env bash
# cohort-info: plans for recorded machines, refusals, and a job on this host.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"
machines=$top_srcdir/tests/topologies

# alone STATUS ARGUMENT...: as run, with no launcher.
alone() {
  local status=0
  echo "cohort-info ${*:2}"
  ./cohort-info "${@:2}" >"$out" 2>"$err" || status=$?
  ((status == $1)) || fail "the status is $status, not $1"
}

alone 0 --topology "$machines/pairs.xml"
expect 1 "$out" ': 2 packages, 2 NUMA nodes, 8 cores, 4 GPUs, 3 NICs$'
expect 1 "$out" '^  0 +0-1 +0 +0 +0 +0000:ea:00.0 \(device 2\) +mlx5_0$'
expect 1 "$out" '^  3 +6-7 +1 +1 +1 +0000:e9:00.0 \(device 1\) +mlx5_1$'
expect 1 "$out" '^  3 +0000:eb:00.0 +0 +0 +1 +2 \(100 GB/s\)'
expect 1 "$out" '^  eth0 +0000:ed:00.0 +0 +0 +Ethernet$'
expect 1 "$out" '^  0 B +nccl '
expect 1 "$out" '^No warnings'

# shellcheck disable=SC2016
for ranks in 1 2 3 4 7; do
  alone 0 --json --topology="$machines/switched.xml" -n $ranks
  holds "(.ranks | length) == $ranks and (.gpus | length) == 3 and .nics == []"
  holds '. as $all | all(.gpus[]; .packages as $home | all(.ranks[]; $all.ranks[.].packages == $home))'
  holds "[.gpus[].ranks | length] | add == $ranks and max - min <= 1"
  holds "any(.warnings[]; .kind == \"shared_gpu\") == ($ranks > 3)"
done
holds '[.gpus[].nvlink[].mb_per_s] == [range(6) | 150000] and any(.warnings[]; .kind == "crowded")'

alone 0 --topology "$machines/other.xml"
expect 1 "$out" " 2 cores, 3 GPUs that Cohort can't drive, 3 NICs$"
expect 1 "$out" '^  AMD +0000:c1:00.0 +0 +0 +Instinct MI250X$'
expect 1 "$out" '^  1 +1 +- +1 +1 +- +hsi1$'
expect 2 "$out" '^  hsi[01] .* Slingshot$'
alone 0 --json --topology "$machines/other.xml"
holds '.gpus == [] and [.other_gpus[] | [.vendor, .numa[0]]] == [["AMD", 0], ["AMD", 1], ["Intel", 1]]'
holds '[.nics[] | [.kind, .fabric]] == [["Slingshot", true], ["Ethernet", false], ["Slingshot", true]]'
holds '[.warnings[] | [.kind, .ranks]] == [["other_gpu", [0, 1]]]'

# As hwloc sees a machine without its NVML plugin, and under a name that JSON must escape.
odd=$scratch/$'a"b\\c\n\xc3\xa9\xff.xml'
sed '/name="nvml/d; /<distances2hetero/,/<\/distances2hetero/d' "$machines/pairs.xml" >"$odd"
alone 0 --json --topology "$odd"
holds '[.gpus[].nvlink] == [null, null, null, null] and (.topology | endswith("/a\"b\\c\n\u00e9\ufffd.xml"))'

: >"$scratch/empty"
head -c 2000 "$machines/pairs.xml" >"$scratch/cut"
sed 's/ complete_cpuset="[^"]*"//' "$machines/pairs.xml" >"$scratch/incomplete"
truncate -s 65M "$scratch/huge"
for refusal in 'missing:No such file' '.:not a file' 'huge:larger than' {empty,cut,incomplete}':no topology'; do
  alone 2 --topology "$scratch/${refusal%:*}"
  expect 1 "$err" "^cohort-info: .*${refusal#*:}"
  expect 0 "$out" .
done
for ranks in 0 1025 2x; do
  alone 2 --topology "$machines/pairs.xml" --ranks $ranks
  expect 1 "$err" 'from 1 to 1024$'
done
alone 2 -n 2
expect 1 "$err" 'needs --topology'
alone 2 --topology
expect 1 "$err" 'needs a value'
run 2 2 ./cohort-info --jsn
expect 1 "$err" '"--jsn" is not an option'

export CUDA_VISIBLE_DEVICES=
alone 0
expect 1 "$out" 'use a launcher: mpiexec -n 2 cohort-info$'
expect 0 "$out" '^Route'
COHORT_TRANSPORTS=shm,mpi run 0 3 ./cohort-info --json
holds '[.ranks[].rank] == [0, 1, 2] and (.nodes | length) == 1 and all(.ranks[]; .gpu == null and .cpus != [])'
holds '[.transports[] | select(.available | not) | select(.reason != null) | .name] == ["cuda", "nccl"]'
holds '[.routes[] | select(.memory == "host" and .from_bytes == 0 and .transport == "shm")] | length == 16'
holds 'any(.warnings[]; .kind == "unbound") == (.ranks[0].cores | length > 1)'
COHORT_TRANSPORTS=mpi COHORT_ALGORITHM=allreduce:ring run 0 2 ./cohort-info
expect 1 "$out" '^Route on host memory: allreduce$'
expect 0 "$out" launcher
expect 1 "$out" '^  0 B +mpi +ring +COHORT_ALGORITHM'
COHORT_TRANSPORTS=pigeon run 2 2 ./cohort-info
expect 1 "$err" '^cohort-info: .*"pigeon"'
echo "PASS: reports and warnings"

unshare --mount true 2>/dev/null || skip "the warning of a small /dev/shm needs a mount namespace"
unshare --mount bash -c 'mount -t tmpfs -o size=64m none /dev/shm && exec "$@"' - \
  "$top_srcdir/tests/launch" 1 ./cohort-info --json >"$out" 2>"$err" || fail "the job failed"
holds 'any(.warnings[]; .kind == "small_shm") and .nodes[0].shm_free_bytes <= 67108864'
echo "PASS: the warning of a small /dev/shm"
