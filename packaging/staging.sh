# shellcheck shell=bash
# What packaging/deb and packaging/tarball share. It takes their one optional argument, a build
# folder to pack as it is; without one it builds build/.
set -euo pipefail
shopt -s inherit_errexit
umask 022
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

if [ $# -eq 0 ]; then
  "$root/packaging/install" run package
  "$root/packaging/build" default "${programs[@]}"
fi
# shellcheck source=packaging/environment.sh
source "$root/packaging/environment.sh"
build=$(cd "${1:-$root/build}" && pwd)
output=$build/packages
mkdir -p "$output"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
version=$(cached CMAKE_PROJECT_VERSION)

# The same commit gives the same package.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct 2>/dev/null || date +%s)}

# stage PREFIX COMPONENT…
stage() {
  local component
  for component in "${@:2}"; do
    cmake --install "$build" --prefix "$1" --component "$component" --strip >/dev/null
  done
  find "$1" -name '*.a' -exec strip --strip-debug --enable-deterministic-archives {} +
  find "$1" -type d -empty -delete
  if grep -rlF -e "$root/" -e "$build/" "$1" >&2; then
    echo "Wattlab: those files name the folder that they were built in." >&2
    exit 1
  fi
}

# The Debian package that a file belongs to. Some are listed under /lib, which is a link.
owner_of() {
  local file
  file=$(realpath "$1")
  { dpkg-query -S "$file" 2>/dev/null || dpkg-query -S "${file#/usr}"; } | cut -d: -f1
}

# copy_notices FOLDER [PACKAGE…], for the code that is linked in and for those packages.
copy_notices() {
  local package
  for package in $(grep -v '^#' "$root/packaging/debian/linked-in") "${@:2}"; do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$1/libraries/$package"
  done
}
