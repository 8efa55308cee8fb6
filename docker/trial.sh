#!/bin/sh
# What `oz-runtime doctor` runs in its trial sandbox. It prints a word for each thing that an agent needs, and changes nothing.
[ ! -w . ] || echo writable
for loader in /lib/ld-linux*.so.* /lib64/ld-linux*.so.*; do
  [ ! -e "$loader" ] || echo glibc
done
echo finished
