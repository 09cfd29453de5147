#!/bin/sh
# tests/remote/sshd.sh [BUILD]: --via against a real sshd. PORT chooses its port.
. "$(dirname "$0")/common.sh"
needs sshd ssh ssh-keygen script
port=${PORT:-$((20000 + $$ % 10000))}

mkdir far
for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
echo "[127.0.0.1]:$port $(cat host.pub)" >known_hosts
cat >sshd_config <<END
ListenAddress 127.0.0.1:$port
HostKey $work/host
PidFile none
AuthorizedKeysFile $work/user.pub
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
SetEnv HOME=$work/far TMPDIR=$work/far STAND_IN_NVML=steady WATTLAB_NVML_LIBRARY=$build/stand-ins/nvml.so WATTLAB_CUDA_LIBRARY=$build/stand-ins/cuda.so
END
cat >ssh_config <<END
Host far
  HostName 127.0.0.1
  Port $port
  IdentityFile $work/user
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile $work/known_hosts
  GlobalKnownHostsFile /dev/null
END
# As root, sshd insists on this empty folder, which its service would make.
[ "$(id -u)" -ne 0 ] || mkdir -p /run/sshd
serve "$(command -v sshd)" -D -e -f "$work/sshd_config"
via="ssh -F $work/ssh_config far"
eventually $via true 2>/dev/null

a_run_is_checked_and_saved() {
  exits 0 "$wattlab" run "$examples/ptx/saxpy.toml" --device cpu --via "$via" --save saved
  test -s saved/y.npy
  has_no_agent
}

a_model_takes_its_weights() {
  exits 0 "$wattlab" run "$examples/mil/transformer.toml" --once --via "$via"
}

energy_is_measured_there() {
  "$wattlab" run "$examples/ptx/saxpy.toml" --set n=64 --via "$via" --json >out || :
  grep '"sensor":"NVML"' out
  exits 5 "$wattlab" exec --via "$via" -- sh -c 'echo "$0"; sleep 1; exit 5' 'a  $b'
  grep -F 'a  $b' out
  grep ' W mean' err
}

is_back() { grep -q 'is back' err; }

# Signals the local ssh of a monitor.
survives() {
  : >out
  WATTLAB_LINK_TIMEOUT=2 "$wattlab" monitor --interval 100 --json --via "$via" >out 2>err &
  trap "kill $!" EXIT
  eventually test -s out
  kill "-$1" "$(pgrep -P $!)"
  eventually is_back
  kill $!
  wait $!
  trap - EXIT
  grep -q '"power_w":null.*"unresponsive"' out
  tail -n 1 out | grep -q '"power_w":[0-9]'
  eventually has_no_agent
}
a_dropped_link_reconnects() { survives KILL; }
a_silent_link_reconnects() { survives STOP; }

a_killed_command_leaves_nothing() {
  "$wattlab" run "$examples/ptx/saxpy.toml" --energy-window 600 --set n=64 --via "$via" &
  eventually has_agent
  kill -KILL $!
  eventually has_no_agent
}

an_unknown_host_key_is_no_hang() {
  exits 4 setsid -w env -u DISPLAY "$wattlab" devices \
    --via "ssh -F $work/ssh_config -o UserKnownHostsFile=/dev/null far"
  grep 'Host key verification failed' err
}

a_terminal_is_asked() {
  ask="ssh -F $work/ssh_config -o UserKnownHostsFile=/dev/null far"
  : >out
  { eventually grep -q 'yes/no' out; echo yes; eventually grep -q 'Stand-in' out; } |
    script -qefc "'$wattlab' devices --via '$ask'" /dev/null >out
  grep 'Stand-in' out
}

a_missing_program_is_copied_by_the_command() {
  exits 4 "$wattlab" devices --via "$via" --remote-program '~/.local/bin/wattlab'
  sh -c "$(tail -n 1 err)"
  exits 0 "$wattlab" devices --via "$via"
  grep 'has only the wattlab command' out
  exits 0 "$wattlab" check "$examples/mlir/saxpy.toml" --via "$via"
}

check a_run_is_checked_and_saved
check a_model_takes_its_weights
check energy_is_measured_there
check a_dropped_link_reconnects
check a_silent_link_reconnects
check a_killed_command_leaves_nothing
check an_unknown_host_key_is_no_hang
check a_terminal_is_asked
check a_missing_program_is_copied_by_the_command
[ $failures -eq 0 ]
