#!/usr/bin/env bash
# The parallel suite and the sample job under a private Slurm of one node, whose daemons see only loopback.
# shellcheck source=tests/cluster/namespaces.bash
source "$(dirname "$0")/namespaces.bash"
TEST_LAUNCHER=$(dirname "$0")/srun.sh
# shellcheck source=tests/parallel/common.bash
source "$(dirname "$0")/../parallel/common.bash"

require ip munged mungekey slurmctld slurmd sinfo srun sbatch
isolate "$@"

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 60))
  until "${@:2}"; do
    ((SECONDS < deadline)) || fail "waited in vain for $1: $(tail /run/slurm/*.log)"
    sleep 0.1
  done
}
node_is_idle() { [[ $(timeout 5 sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }

# getaddrinfo finds nothing while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
hostname localhost
mkdir -p /run/slurm/{state,spool,tmp}
export SLURM_CONF=/run/slurm/slurm.conf TMPDIR=/run/slurm/tmp
# MPICH can't speak PMIx, and would start each rank as a job of its own.
if [[ ${MPI_FAMILY:-openmpi} == mpich ]]; then start_up=pmi2; else start_up=pmix; fi
cat >"$SLURM_CONF" <<TEXT
ClusterName=cohort
SlurmUser=root
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=/run/slurm/munge
SlurmctldPidFile=/run/slurm/controller.pid
SlurmdPidFile=/run/slurm/node.pid
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
TmpFS=$TMPDIR
MailProg=/bin/true
MpiDefault=$start_up
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
# More processors than there may be.
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
PartitionName=tests Nodes=localhost Default=YES
TEXT

mungekey --create --keyfile=/run/slurm/key
munged --foreground --key-file=/run/slurm/key --socket=/run/slurm/munge --pid-file=/run/slurm/munge.pid \
  --seed-file=/run/slurm/seed &>/run/slurm/munge.log &
await munged test -S /run/slurm/munge
slurmctld -D &>/run/slurm/controller.log &
slurmd -D -N localhost &>/run/slurm/node.log &
await Slurm node_is_idle

export OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 UCX_TLS=self,sm
run_suites slurm
if [[ $start_up == pmi2 ]]; then run_suites slurm_with_pmi2; else run_suites slurm_with_pmix; fi

job_has_ended() { [[ -z $(squeue --noheader) ]]; }
sample_job() {
  local job
  job=$(sbatch --parsable --nodes=1 --ntasks-per-node=2 --output=/run/slurm/job.log \
    "$tests/../examples/poisson.sbatch" examples/poisson)
  await "the job's end" job_has_ended
  cat /run/slurm/job.log
  [[ $(scontrol show job "$job") == *JobState=COMPLETED* ]] || fail "the job failed: $(scontrol show job "$job")"
  grep -q "ranks: 2," /run/slurm/job.log || fail "the solver did not run on 2 ranks"
}
check "the sample job" sample_job
finish
