#!/usr/bin/env bash
# as-host.sh PROGRAM [ARGUMENT...]: runs one rank as a host of its own, so that NCCL takes several ranks on one GPU.
# They talk over loopback and share the GPU in time slices, which shows results and order but no speed.
set -euo pipefail

export NCCL_HOSTID=host-${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$PMIX_RANK}}
export NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 NCCL_NET_PLUGIN=none
export NCCL_NVLS_ENABLE=0 NCCL_MNNVL_ENABLE=0 NCCL_RAS_ENABLE=0
LD_PRELOAD=$PWD/tests/gpu/kit/.libs/host_name.so${LD_PRELOAD:+:$LD_PRELOAD} exec "$@"
