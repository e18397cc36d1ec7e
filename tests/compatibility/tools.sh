#!/usr/bin/env bash
# The tools take the flags of release 0.1, and print its CSV columns and JSON keys.
# shellcheck source=tests/compatibility/common.bash
source "${top_srcdir:?}/tests/compatibility/common.bash"
bench=(./cohort-bench -t 0 --calls 1)

every_name_runs() {
  local names=(barrier broadcast reduce allreduce scan exscan gather scatter allgather alltoall reduce_scatter gatherv
    scatterv allgatherv alltoallv reduce_scatterv sendrecv pingpong halo batch plan replicate) name
  run 0 2 "${bench[@]}" --csv -c "$(IFS=, && echo "${names[*]}")" -d float64 -o sum -s 1KiB -m host
  for name in "${names[@]}"; do expect_rows 1 "f[\"collective\"] == \"$name\" && f[\"wrong\"] == 0"; done
  for name in collective type op bytes count time_us algbw_gbps busbw_gbps wrong mpi_time_us mpi_wrong ratio exchange_ns \
    memcpy_us transport algorithm bare_us over_bare ranks in_place request pairs calls; do
    [[ ,$(head -n 1 "$out"), == *",$name,"* ]] || fail "there is no column $name"
  done
}

long_flags_work() {
  run 0 2 ./cohort-bench --collective allreduce --type int32,bfloat16 --op min,max --size 8:128:4 --memory host \
    --in-place --request --seconds 0 --calls 2 --csv
  expect_rows 12 'f["in_place"] == 1 && f["request"] == 1 && f["calls"] == 2 && f["wrong"] == 0'
}

# --exact and --drop-in run in the tools' own tests.
modes_work() {
  run 0 2 "${bench[@]}" --grid -s 8 --csv
  expect_rows 7 'f["wrong"] == 0'
  run 0 2 "${bench[@]}" --demo -s 8
  run 0 2 "${bench[@]}" -c barrier --tune="$scratch/tuned"
  expect 1 "$scratch/tuned" '^barrier +1 +2 +any '
  run 0 1 ./cohort-bench --help
  expect 2 "$out" '^ +--(exact|drop-in) '
}

help_and_version_work() {
  for tool in bench info conform; do
    for flag in -h --help; do [[ $("./cohort-$tool" $flag) == *[Uu]sage* ]]; done
    [[ $("./cohort-$tool" --version) == *"Cohort "[0-9]* ]]
  done
}

# has_keys PATH KEY...: in each of the objects, of which there must be some.
has_keys() { holds "[$1] | length > 0 and all($(printf 'has("%s") and ' "${@:2}") true)"; }

json_has_its_keys() {
  for flag in -n --ranks; do
    ./cohort-info --json --topology "$top_srcdir/tests/topologies/pairs.xml" $flag 9 >"$out"
    holds '.ranks | length == 9'
  done
  has_keys . version topology nodes ranks gpus nics transports routes warnings
  has_keys '.gpus[]' node bus_id name numa packages ranks nvlink
  has_keys '.gpus[].nvlink[]' bus_id mb_per_s
  has_keys '.nics[]' node bus_id name fabric numa packages
  has_keys '.warnings[]' kind ranks message
  holds '["crowded", "shared_gpu"] - [.warnings[].kind] == []'
  run 0 2 ./cohort-info --json
  has_keys '.nodes[]' name packages numa_nodes cores shm_free_bytes
  has_keys '.ranks[]' rank node cpus cores l3 numa packages gpu device nics
  has_keys '.transports[]' name version available reason lacking_ranks
  has_keys '.routes[]' memory collective from_bytes transport algorithm reason
}

check "cohort-bench's collectives and columns" every_name_runs
check "cohort-bench's long flags" long_flags_work
check "cohort-bench's modes" modes_work
check "--help and --version" help_and_version_work
check "cohort-info's flags and keys" json_has_its_keys
finish
