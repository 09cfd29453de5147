#!/bin/sh
# like_ssh.sh FOLDER WORDS...: what ssh does to a command, with no network. It prints a banner, joins
# the words for a shell, and runs them in FOLDER, which is the home and the temporary folder there.
# FOLDER/pid names the process.
cd "$1" || exit 255
shift
echo $$ >pid
printf 'Welcome.\nThis line has no end'
echo "Warning: added to the list of known hosts." >&2
HOME=$PWD TMPDIR=$PWD exec sh -c "exec $*"
