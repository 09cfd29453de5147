# shellcheck shell=bash
# What packaging/deb, tarball and bundle share. It takes their one optional argument, a build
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

# Prints the files of the libraries that ARGS load, but for those of the C library.
libraries_of() {
  ldd "$@" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|resolv|util)\.so|ld-linux/ { print $3 }' |
    sort -u
}

glibc_needed_by() { objdump -p "$@" | sed -n 's/.* GLIBC_\([0-9.]*\)$/\1/p' | sort -V | tail -n 1; }

# The records of the conda-forge packages that are linked in, or that the files belong to.
conda_records() {
  ls "$conda_environment"/conda-meta/{cli11,cpp-expected,cpp-httplib,nlohmann_json,xxhash}-[0-9]*.json
  realpath --relative-to="$conda_environment" "$@" | sed 's/.*/"&"/' |
    grep -lF -f - "$conda_environment"/conda-meta/*.json
}

# copy_notices FOLDER [FILE…], for the code that is linked in and for those files.
copy_notices() {
  local folder=$1/libraries package file
  shift
  mkdir -p "$folder"
  [ ! -d "$build/licenses" ] || cp "$build"/licenses/* "$folder"
  if uses_conda; then
    while read -r file; do
      package=$folder/$(basename "$file" .json)
      mkdir -p "$package"
      sed -n 's/^ *"license": "\(.*\)",$/\1/p' "$file" >"$package/license-name"
      file=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",$/\1/p' "$file")/info/licenses
      [ ! -d "$file" ] || cp -r "$file/." "$package"
    done < <(conda_records "$@")
  elif command -v dpkg-query >/dev/null; then
    for package in $(grep -v '^#' "$root/packaging/debian/linked-in"; for file; do owner_of "$file"; done); do
      install -m 644 "/usr/share/doc/$package/copyright" "$folder/$package"
    done
  fi
}

# archive FOLDER NAME packs a folder of $work, and prints the file's name.
archive() {
  tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
    -cf - "$1" | gzip -n >"$output/$2.tar.gz"
  echo "$output/$2.tar.gz"
}
