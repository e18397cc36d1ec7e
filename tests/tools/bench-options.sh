#!/usr/bin/env bash
# cohort-bench reads its options as its manual says, and refuses bad ones once.
# shellcheck source=tests/tools/common.bash
source "${top_srcdir:?}/tests/tools/common.bash"

# refuses RANKS MESSAGE OPTION...
refuses() {
  run 2 "$1" ./cohort-bench "${@:3}"
  expect 1 "$err" '^cohort-bench: '
  expect 1 "$err" "$2"
  expect 0 "$out" collective
}

refuses 2 'Did you mean --in-place' --inplace
refuses 2 'no allreduce to time: .*band' --op band
refuses 2 'MiB a rank' --size 1024G --collective alltoall
refuses 1 '--collective: "allreduse" is not one of barrier, ' -c allreduse
refuses 1 '--size needs a value' --size
refuses 1 '"-8" is not a size' --size=-8
refuses 1 'is more than 1024 GiB' --size 99999999999999999999
refuses 1 'must start above 0' --size 0:8
refuses 1 '"1" is not a whole number from 2' --size 8:64:1
refuses 1 '"nan" is not a number of seconds' --seconds nan
refuses 1 'no in-place form' -c sendrecv --in-place
refuses 2 'replicate takes no request' -c allreduce,replicate --request
refuses 1 'needs two ranks' -c pingpong
refuses 1 '"gpu" is not one of host, device' --memory gpu
refuses 1 'host memory only' --memory device --drop-in
CUDA_VISIBLE_DEVICES='' refuses 2 'needs a GPU on rank 0' --memory device
refuses 1 'needs LD_PRELOAD' --drop-in
refuses 1 'blocking collectives only' --drop-in --request
refuses 1 'ghosts and reduce need separate runs' -c ghosts,reduce
refuses 1 "size doesn't apply to patterns" --patterns --size 8
refuses 1 'no cell has the words' --patterns --only n=1
refuses 1 'takes extents up to 1024, not 1280' -c transpose --scale 20

run 0 2 ./cohort-bench --help
expect 1 "$out" '^Usage: '
while read -r option; do
  grep -qE "^\.It .*Fl -$option( |$)" "$top_srcdir/man/cohort-bench.1" || fail "the manual lacks --$option"
done < <(sed -n 's/^ .\{5\}--\([a-z-]*\) .*/\1/p' "$out")

./cohort-bench --size 8,16 --calls 1 --seconds 0 >"$out" 2>"$err" || fail "it fails without a launcher"
expect 1 "$err" '^cohort-bench: .*Use a launcher, as in: mpiexec -n 2 '
expect 2 "$out" '^  allreduce '
expect 0 "$out" ' [0-9]+\.[0-9]{2} |Geometric mean'

# Sizes round up to whole elements, and a preset gives way to other options wherever they stand.
run 0 1 ./cohort-bench --size '0,1:16:4, 1 KiB,2k' -c ' Reduce' --grid --op=Product --calls 3 --seconds 0 --csv
[[ $(cut -d, -f1,3,4 "$out" | xargs) == "collective,op,bytes $(echo reduce,prod,{0,8,16,1024,2048})" ]] ||
  fail "these are not the rows asked for"
expect_rows 5 'f["calls"] == 3 && f["pairs"] == 8'
