#!/usr/bin/env bash
# on-hosts.sh RANKS PROGRAM [ARGUMENT...]: like tests/launch, but on several hosts that are joined by TCP.
#
# TEST_NODES has a letter for each rank, which names its host: "aabb" is 2 hosts with 2 ranks each. The hosts are
# network namespaces on a bridge inside a private one. Needs root and Open MPI. With TEST_FIRST_HOST_IS_LOCAL, the
# launcher runs on the first host, whose ranks alone then inherit its environment, as with ssh.
# shellcheck source=tests/cluster/namespaces.bash
source "$(dirname "$0")/namespaces.bash"
require ip
isolate "$@"

ranks=$1
shift
subnet=10.213.0

hostname head
ip link add switch type bridge
ip address add $subnet.254/24 dev switch
ip link set switch up
printf '127.0.0.1 localhost\n%s head\n' $subnet.254 >/run/hosts

hosts=0
for ((rank = 0; rank < ranks; ++rank)); do
  host=host-${TEST_NODES:rank:1}
  echo "$host" >>/run/host-of-each-rank
  [[ ! -e /run/netns/$host ]] || continue
  address=$subnet.$((++hosts))
  ip netns add "$host"
  ip link add "to-$host" master switch up type veth peer name eth0 netns "$host"
  ip -n "$host" -batch - <<<"address add $address/24 dev eth0"$'\n'"link set eth0 up"$'\n'"link set lo up"
  echo "$address $host" >>/run/hosts
done
mount --bind /run/hosts /etc/hosts

# In place of ssh. Open MPI's daemons collide unless each has its own name, /dev/shm and temporary directory.
cat >/run/log-in <<'SCRIPT'
#!/bin/bash
while [[ $1 == -* ]]; do shift; done
[[ -z $TEST_FIRST_HOST_IS_LOCAL ]] || clean=(env -i PATH="$PATH" HOME="$HOME" TMPDIR=/dev/shm)
export TMPDIR=/dev/shm
exec "${clean[@]}" ip netns exec "$1" unshare --uts --ipc --mount sh -c "hostname $1 && mount -t tmpfs none /dev/shm && ${*:2}"
SCRIPT
chmod +x /run/log-in

# Each host would bind its ranks from the same first core, and would not know that the others use the cores too.
((ranks <= $(env -u OMP_NUM_THREADS nproc))) || export OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_plm_rsh_agent=/run/log-in OMPI_MCA_plm_rsh_no_tree_spawn=1 OMPI_MCA_btl=self,vader,tcp
export OMPI_MCA_btl_tcp_if_include=$subnet.0/24 OMPI_MCA_oob_tcp_if_include=$subnet.0/24
place=()
# shellcheck disable=SC2016
[[ -z ${TEST_FIRST_HOST_IS_LOCAL:-} ]] ||
  place=(ip netns exec "host-${TEST_NODES:0:1}" sh -c 'hostname "$0" && exec "$@"' "host-${TEST_NODES:0:1}")
"${place[@]}" timeout --kill-after=10 "${LAUNCH_SECONDS:-240}" "${MPIEXEC:-mpiexec}" --bind-to none --mca rmaps seq \
  --hostfile /run/host-of-each-rank -n "$ranks" "$@" </dev/null
