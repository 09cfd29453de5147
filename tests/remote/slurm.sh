#!/bin/sh
# tests/remote/slurm.sh [BUILD]: sweep --via srun against a real Slurm of one node. It needs root,
# for a network of its own that has only loopback, since Slurm's programs listen on every address.
if [ -z "${WATTLAB_OWN_NETWORK:-}" ]; then
  [ "$(id -u)" -eq 0 ] || { echo "skipped: this needs root"; exit 77; }
  WATTLAB_OWN_NETWORK=1 exec unshare --net "$0" "$@"
fi
. "$(dirname "$0")/common.sh"
needs ip munged slurmctld slurmd srun
ip link set lo up
# The resolver gives no IPv4 address at all unless the machine has one besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

mkdir far state spool
head -c 128 /dev/urandom >munge.key
chmod 400 munge.key
node=$(hostname -s)
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=$node NodeAddr=127.0.0.1 CPUs=3
PartitionName=all Nodes=$node Default=YES
END
export SLURM_CONF="$work/slurm.conf" TMPDIR="$work/far" WATTLAB_LINK_TIMEOUT=5
serve munged --foreground --force --socket "$work/munge.socket" --key-file "$work/munge.key" \
  --pid-file "$work/munged.pid" --seed-file "$work/munged.seed"
eventually test -S munge.socket
serve slurmctld -D
serve slurmd -D
is_idle() { [ "$(sinfo -h -o %T 2>/dev/null)" = idle ]; }
eventually is_idle || { cat servers.log; exit 1; }

has_jobs() { [ -n "$(squeue -h "$@")" ]; }
has_no_jobs() { ! has_jobs; }
has_a_point() { [ "$(cat points 2>/dev/null | wc -l)" -gt 1 ]; }
sweep="$wattlab sweep $examples/ptx/block_sweep.toml --device cpu --set each=4 --json"

steps_on_one_node_take_turns() {
  exits 0 $sweep --budget 1 --via "srun -n1" --jobs 3
  grep '"complete":true' out
  grep 'is in use by another link' err
  eventually has_no_jobs
  has_no_agent
}

large_files_pass_through_srun() {
  for how in "srun -n1" "srun -n1 --unbuffered"; do
    exits 0 "$wattlab" run "$examples/ptx/block_sweep.toml" --device cpu --once --save far_result --via "$how"
    exits 0 "$wattlab" run "$examples/ptx/block_sweep.toml" --device cpu --once --save near_result
    cmp far_result/y.npy near_result/y.npy
    exits 0 "$wattlab" run "$examples/mil/transformer.toml" --once --via "$how"
  done
}

a_cancelled_step_s_point_is_tried_again() {
  $sweep --budget 1 --state points --via "srun -n1" >out 2>err &
  eventually has_a_point
  scancel "$(squeue -h -o %i)"
  wait $!
  grep '"status":"ok","complete":true' out
  grep 'lost and tried again' err
}

a_stop_leaves_the_queue() {
  eventually has_no_jobs
  $sweep --via "srun -n1 --begin=now+600" >out 2>err &
  eventually has_jobs -t pending
  kill $!
  wait $! || :
  eventually has_no_jobs
}

check steps_on_one_node_take_turns
check large_files_pass_through_srun
check a_cancelled_step_s_point_is_tried_again
check a_stop_leaves_the_queue
[ $failures -eq 0 ]
