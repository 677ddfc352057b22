#!/bin/sh
status=0
for program; do
  command -v "$program" || {
    echo "sh: $program: command not found"
    status=127
  }
done
exit $status
