#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What real programs make the kernel do, for `make programs`. Each line is
# "KIND|LOAD|MODE|NAME VALUE...".
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"
set -eu

postgres=postgresql@17-main.service
PATH=$PATH:/usr/lib/postgresql/17/bin
export PGUSER=postgres

# flushes LOAD COMMAND
flushes() {
	for mode in off on; do
		spectune set pti $mode
		pti_share_tool sh -ec "$2" >"$out" 2>&1 || fail "$1: $(cat "$out")"
		echo "flushes|$1|$mode|$(tail -n 1 "$out")"
	done
}

tally() {
	echo "$(awk '/HTK:/ { print $2 + $3 }' /proc/interrupts)" \
		"$(cat "$sys/ht-protect/stats/kick_ns")" "$(cat "$sys/ht-protect/stats/waits")" \
		"$(cat "$sys/ht-protect/stats/wait_ns")" "$(date +%s%N)"
}

# kicks LOAD UNITS COMMAND
kicks() {
	for mode in off on; do
		spectune set ht-protect $mode
		before=$(tally)
		sh -ec "$3" >"$out" 2>&1 || fail "$1: $(cat "$out")"
		echo "kicks|$1|$mode|units $2 $(echo "$before $(tally)" | awk '{
			printf "kicks %d kick_ns %.0f waits %d wait_ns %.0f ns %.0f", $6 - $1, $7 - $2, $8 - $3, $9 - $4, $10 - $5 }')"
	done
}

cd "$scratch"
load_module
# shellcheck disable=SC2016 # for the inner shell
flushes "a shell script" 'for i in $(seq 20); do n=$(echo "$i" | sed s/1/2/ | wc -c); done'

printf '#include <stdio.h>\nint main(void) { puts("hello"); }\n' >a.c
cp a.c b.c
flushes "a compile" 'rm -f a b; make -sj2 CFLAGS=-O2 a b'

# By default jemalloc waits for ten seconds before it gives memory back.
systemctl start redis-server
flushes Redis 'redis-benchmark -q -t set -n 1000 -r 1000 -d 4000 -c 4; redis-cli flushall async; sleep 12'
systemctl stop redis-server

sed -i 's/^local .*/local all all trust/' /etc/postgresql/17/main/pg_hba.conf
systemctl start $postgres
psql -qc 'create table items as select id, id as price from generate_series(1, 1000) id;
	alter table items add primary key (id)'
printf '%s\n' '\set id random(1, 1000)' 'update items set price = price + 1 where id = :id' >update.sql
flushes PostgreSQL 'for i in 1 2 3; do pgbench -n -f update.sql -c 2 -t 30; done'

spectune set stats on
kicks "two compute tasks" 20 'ht_work_tool compute 20'
kicks "two vCPUs" 20 'ht_work_tool guest 20'

# The client joins the server's cgroup, so both threads of the core can be busy.
spectune attach --untrusted --unit $postgres
cgroup=/sys/fs/cgroup$(systemctl show --property=ControlGroup --value $postgres)
kicks PostgreSQL 400 "echo \$\$ >$cgroup/cgroup.procs; pgbench -n -f update.sql -c 2 -t 200"
