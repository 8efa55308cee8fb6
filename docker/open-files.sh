#!/bin/sh
# Prints the devices of the sandbox's root and workspace, and then a line for each file that a process has open:
# its device, its count of links, its inode, and its size as a number of blocks and the bytes in one.
exec 2>/dev/null
echo "$(stat -c %d /) $(stat -c %d /workspace)"
stat -L -c '%d %h %i %b %B' /proc/[0-9]*/fd/*
