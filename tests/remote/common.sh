# Sourced by the checks against real servers. Each keeps all it makes in $work, listens on loopback
# only, and stops what it started. `packaging/install servers` installs the servers.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
build=${1:-$root/build}
wattlab=$build/bin/wattlab
examples=$root/resources/examples
PATH=$PATH:/usr/sbin
work=$(mktemp -d)
chmod 755 "$work"
export XDG_CACHE_HOME="$work/cache"
servers=
failures=0
trap 'kill $servers 2>/dev/null || :; wait; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
cd "$work"

needs() {
  for program; do
    command -v "$program" >/dev/null || { echo "skipped: there is no $program"; exit 77; }
  done
}

serve() {
  "$@" >>"$work/servers.log" 2>&1 &
  servers="$! $servers"
}

eventually() {
  for _ in $(seq 600); do
    "$@" && return
    sleep 0.1
  done
  return 1
}

# check FUNCTION: what it prints is shown only if it fails.
check() {
  set +e
  (set -ex; "$1") >"$work/check.log" 2>&1
  code=$?
  set -e
  if [ $code -eq 0 ]; then
    echo "✓ $1"
  else
    echo "✗ $1"
    tail -n 30 "$work/check.log" "$work/servers.log" "$work/out" "$work/err" 2>/dev/null || :
    failures=$((failures + 1))
  fi
}

# exits CODE COMMAND...: leaves its output in `out` and `err`.
exits() {
  wanted=$1
  shift
  got=0
  "$@" >out 2>err || got=$?
  [ "$got" -eq "$wanted" ]
}

has_agent() { [ -n "$(find "$work/far" -maxdepth 1 -name 'wattlab-*.tmp')" ]; }
has_no_agent() { ! has_agent; }
