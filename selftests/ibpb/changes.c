// SPDX-License-Identifier: GPL-2.0
/* Changes to a thread's privileges. libc's wrappers would signal the others. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "changes.h"
#include "util.h"

static long drop_mknod(bool permitted)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[2];

	if (syscall(SYS_capget, &header, caps))
		return -1;
	caps[0].effective &= ~(1 << CAP_MKNOD);
	if (permitted)
		caps[0].permitted &= ~(1 << CAP_MKNOD);
	return syscall(SYS_capset, &header, caps);
}

/* From the bounding set too, or root would get them back from any exec. */
static long drop_for_good(uint64_t mask)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[2];

	for (int cap = 0; cap < 64; cap++) {
		if (mask >> cap & 1)
			prctl(PR_CAPBSET_DROP, cap, 0, 0, 0);
	}
	if (syscall(SYS_capget, &header, caps))
		return -1;
	for (int i = 0; i < 2; i++) {
		caps[i].effective &= ~(mask >> 32 * i);
		caps[i].permitted &= ~(mask >> 32 * i);
		caps[i].inheritable &= ~(mask >> 32 * i);
	}
	return syscall(SYS_capset, &header, caps);
}

static long landlock(void)
{
	struct landlock_ruleset_attr attr = { .handled_access_fs = LANDLOCK_ACCESS_FS_MAKE_BLOCK };
	long ruleset = syscall(SYS_landlock_create_ruleset, &attr, sizeof(attr), 0);

	return ruleset < 0 ? ruleset : syscall(SYS_landlock_restrict_self, ruleset, 0);
}

static long change_now(enum change change, gid_t id)
{
	gid_t groups[64];

	switch (change) {
	case ALL_UIDS:
		return syscall(SYS_setresuid, id, id, id);
	case ROOT_UIDS:
		return syscall(SYS_setresuid, 0, 0, 0);
	case KNOWN_UIDS:
		return syscall(SYS_setresuid, 49999, 49999, 49999);
	case DROP_ADMIN:
	case DROP_CAPS:
		return drop_for_good(change == DROP_CAPS ? -1 : 1 << CAP_SYS_ADMIN);
	case SAVED_UID:
		return syscall(SYS_setresuid, -1, -1, id);
	case FS_UID:
		return syscall(SYS_setfsuid, id);
	case ALL_GIDS:
		return syscall(SYS_setresgid, id, id, id);
	case EFFECTIVE_GID:
		return syscall(SYS_setresgid, -1, id, id);
	case GROUPS:
		return syscall(SYS_setgroups, 1, &id);
	case PERMITTED_CAPS:
	case EFFECTIVE_CAPS:
		return drop_mknod(change == PERMITTED_CAPS);
	case USER_NAMESPACE:
		return unshare(CLONE_NEWUSER);
	case NEW_LABEL:
	case SAME_LABEL:
		errno = -spit(SMACK_LABEL, change == NEW_LABEL ? "ibpb" : "_");
		return errno;
	case NEW_PROFILE:
		errno = -spit(APPARMOR "current", "changeprofile " PROFILE);
		return errno;
	case PROFILE_AT_EXEC:
		errno = -spit(APPARMOR "exec", "exec " PROFILE);
		return errno;
	case LANDLOCK:
		return landlock();
	case UNDUMPABLE:
	case DUMPABLE:
		return prctl(PR_SET_DUMPABLE, change == DUMPABLE, 0, 0, 0);
	case SAME_UID:
		return syscall(SYS_setuid, getuid());
	case SAME_GROUPS:
		return syscall(SYS_setgroups, getgroups(64, groups), groups);
	case CHROOT:
		return chroot("/");
	}
	return -1;
}

int make_change(enum change change, int fresh_id)
{
	return change_now(change, fresh_id) ? -errno : 0;
}

int keep_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[2];

	if (syscall(SYS_capget, &header, caps))
		return -errno;
	for (int i = 0; i < 2; i++)
		caps[i].inheritable = caps[i].permitted;
	if (syscall(SYS_capset, &header, caps))
		return -errno;
	for (int cap = 0; cap < 64; cap++)
		prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, cap, 0, 0);
	return prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP, 0, 0, 0) ? -errno : 0;
}

int install_filter(int flags)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct sock_fprog program = { 1, &allow };
	long ret = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);

	return ret < 0 ? -errno : ret;
}
