#!/usr/bin/env bash
# What making the world's group and one allreduce send, as Open MPI itself counts it: its own collectives included.
# And that neither the memory of a group nor the steps of a call outgrow it.
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/../parallel/common.bash"

[[ ${MPI_FAMILY:-openmpi} == openmpi ]] || skip "the counts come from Open MPI"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# counted NODES: prints the most peers, messages sent, bytes received and bytes kept of any rank.
counted() {
  # shellcheck disable=SC2016
  local rank_prefix=(bash -c 'OMPI_MCA_pml=ob1,monitoring exec "$@"' -)
  OMPI_MCA_pml_monitoring_enable=1 OMPI_MCA_pml_monitoring_enable_output=3 \
    OMPI_MCA_pml_monitoring_filename=$scratch/$1 launch "$1" tests/cluster/make_world "$scratch/$1.kept." >&2 || return
  # E SENDER RECEIVER N bytes N msgs sent
  awk '$1 == "E" && $6 > 0 {
         if (!met[$2, $3]++) ++peers[$2]
         if (!met[$3, $2]++) ++peers[$3]
         messages[$2] += $6; bytes[$3] += $4 }
       function most(counts, rank, found) { for (rank in counts) if (counts[rank] > found) found = counts[rank]; return found + 0 }
       END { printf "%d %d %d ", most(peers), most(messages), most(bytes) }' "$scratch/$1".*.prof
  sort -n "$scratch/$1".kept.* | tail -n 1
}

grows_logarithmically() {
  local small large peers messages bytes kept
  small=$(counted "$(printf '%s' {a..d}{,,,})")
  large=$(counted "$(printf '%s' {a..p}{,,,})")
  echo "peers, messages, bytes received and bytes kept on 16 ranks: $small"
  echo "peers, messages, bytes received and bytes kept on 64 ranks: $large"
  read -r peers messages bytes kept <<<"$large"
  read -ra small <<<"$small"
  ((small[0] > 0)) || fail "Open MPI counted nothing"
  ((small[0] <= 12 && peers <= 24)) || fail "too many peers"
  ((small[1] <= 120 && messages <= 150)) || fail "too many messages"
  # Each doubling adds a round to every agreement.
  ((bytes - small[2] <= 16 * (64 - 16) + 2 * 512)) || fail "more than 16 bytes received for each further member"
  ((small[3] > 0 && kept - small[3] <= 16 * (64 - 16))) || fail "more than 16 bytes kept for each further member"
}

check "set-up on 16 and 64 ranks, in nodes of 4" grows_logarithmically
check "no call probes for any sender" launch aabb tests/cluster/late_sums
finish
