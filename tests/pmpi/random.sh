#!/usr/bin/env bash
# A random MPI program gives the same results through the drop-in as by the PMPI_ names.
# shellcheck source=tests/pmpi/common.bash
source "${top_srcdir:?}/tests/pmpi/common.bash"

# Open MPI's component "tuned" hangs by itself where ranks describe their data with different types.
export OMPI_MCA_coll=basic,libnbc,self
# MPICH never yields, and so crawls with more ranks than cores.
ranks=5
[[ $MPI_FAMILY != mpich ]] || ranks=2

check "a random program on $ranks ranks" passes $ranks "${plain[@]}" random
check "a random program under MPI_THREAD_MULTIPLE" passes $((ranks > 3 ? 3 : ranks)) "${plain[@]}" multiple random
finish
