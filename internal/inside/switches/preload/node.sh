#!/bin/sh
# Stands first on PATH, and runs the next node with V8's logging flags.
set -f
IFS=:
node= passed=
for folder in $PATH; do
  if [ "$folder/node" -ef "$0" ]; then
    node= passed=yes
  elif [ -z "$node" ] && [ -f "$folder/node" ] && [ -x "$folder/node" ]; then
    node=$folder/node
    [ -z "$passed" ] || break
  fi
done
[ -n "$node" ] || { echo 'node: command not found' >&2; exit 127; }
IFS=' '
[ -w "${JSPROF_NODE_LOGS%/*}" ] || exec "$node" "$@"
exec "$node" $JSPROF_NODE_FLAGS "$@"
