#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# An OCI createRuntime hook. It gives the container the policy in its arguments.
set -eu
PATH=$PATH:/usr/local/bin

cgroup=$(sed -n 's/^0:://p' "/proc/$(jq -e .pid)/cgroup")
if [ "$cgroup" = "$(sed -n 's/^0:://p' /proc/self/cgroup)" ]; then
	echo "$0: the container has no cgroup of its own" >&2
	exit 1
fi
exec spectune attach "$@" --cgroup "$cgroup"
