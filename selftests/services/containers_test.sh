#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The recipes for runc, Podman and bubblewrap. The image holds BusyBox and nothing else.
# shellcheck source=../lib/check.sh
. "$(dirname "$0")/check.sh"
# shellcheck source=guest.sh
. "$(dirname "$0")/guest.sh"

image=/work/image
mkdir -p $image/bin /usr/local/libexec /etc/containers/oci/hooks.d
cp /usr/local/bin/busybox $image/bin
ln -s busybox $image/bin/sh
ln -s busybox $image/bin/sleep
cp "$here/spectune" /usr/local/bin
cp "$here/oci-hook.sh" /usr/local/libexec
cp "$here/untrusted.json" /etc/containers/oci/hooks.d

# The process that sleeps for so many seconds.
sleeper() {
	soon pgrep -fx "sleep $1"
}

# runc_run NAME SECONDS JQ-FILTER
runc_run() {
	mkdir "/work/$1"
	cd "/work/$1" || exit
	runc spec
	jq ".root.path = \"$image\" | .process.terminal = false | .process.args = [\"sleep\", \"$2\"] |
		.process.user = {uid: 1000, gid: 1000} | $3" config.json >new
	mv new config.json
	runc run --detach "$1" </dev/null >log 2>&1 || fail "$(cat log)"
}

pod() {
	podman --runtime=runc --storage-driver=vfs --events-backend=none "$@" </dev/null >"$out" 2>&1 ||
		fail "podman $*: $(cat "$out")"
}

# pod_run NAME SECONDS OPTION...
pod_run() {
	name=$1 seconds=$2
	shift 2
	pod run --detach --name="$name" --network=none --ulimit=host --user=1000 "$@" \
		--rootfs $image sleep "$seconds"
}

# untrusted FIRST NEWCOMER
untrusted() {
	is "$(mode_of "$1") $(mode_of "$2")" "sandbox,locked sandbox,locked"
	[ -n "$(tag_of "$1")" ] || fail "no tag"
	is "$(tag_of "$2")" "$(tag_of "$1")"
}

runc_below_a_parent_cgroup() {
	mkdir /sys/fs/cgroup/shop
	gives 0 '' spectune attach --protect --domain=shop --cgroup shop
	runc_run a 9001 '.linux.cgroupsPath = "/shop/a"'
	runc exec --detach a sleep 9002 </dev/null >/dev/null 2>&1
	member "$(sleeper 9001)" shop rest
	member "$(sleeper 9002)" shop rest

	runc exec --detach a busybox taskset -c "$(($(nproc) - 1))" \
		sh -c 'busybox yes | busybox cat >/dev/null' </dev/null >/dev/null 2>&1
	soon pgrep -fx 'busybox cat' >/dev/null
	audit shop -- sh -c 'for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 0.1; done'
	taskset -pc 0 "$(pgrep -fx 'busybox cat')" >/dev/null
	gives 125 'member [0-9]+ ran on CPU 0' audit_tool shop -- sleep 0.5
	runc kill a KILL
	is "$missed" 0
	[ "$entries" -ge 10 ] || fail "only $entries entries"
	[ "$barriers" -le $((entries + 2)) ] || fail "$barriers barriers for $entries entries"
}

runc_with_a_hook() {
	runc_run b 9003 '.hooks.createRuntime = [{path: "/usr/local/libexec/oci-hook.sh",
		args: ["oci-hook.sh", "--untrusted"]}]'
	runc exec --detach b sleep 9004 </dev/null >/dev/null 2>&1
	untrusted "$(sleeper 9003)" "$(sleeper 9004)"
	untouched $$
}

podman_in_a_slice() {
	systemctl start pods.slice
	gives 0 '' spectune enable --protect --domain=pods pods.slice
	pod_run c 9005 --cgroup-parent=pods.slice
	pod exec --detach c sleep 9006
	member "$(sleeper 9005)" pods rest
	member "$(sleeper 9006)" pods rest
}

podman_with_an_annotation() {
	pod_run d 9007 --hooks-dir=/etc/containers/oci/hooks.d --annotation=spectune=untrusted
	pod exec --detach d sleep 9008
	untrusted "$(sleeper 9007)" "$(sleeper 9008)"
	[ "$(tag_of "$(sleeper 9007)")" != "$(tag_of "$(sleeper 9003)")" ] || fail "one tag for two containers"
	pod_run e 9009 --hooks-dir=/etc/containers/oci/hooks.d
	untouched "$(sleeper 9009)"
}

bubblewrap_in_a_named_domain() {
	set -- as_user_tool bwrap --unshare-all --ro-bind $image / --proc /proc
	gives 0 'protect,shared$' spectune run --protect --domain=box -- \
		"$@" /bin/busybox grep IBPBMode /proc/self/status
	gives 0 'what bwrap starts will leave this domain' spectune run --protect --domain -- \
		bwrap --unshare-all --ro-bind $image / /bin/busybox true
}

run_cases runc_below_a_parent_cgroup runc_with_a_hook podman_in_a_slice \
	podman_with_an_annotation bubblewrap_in_a_named_domain
