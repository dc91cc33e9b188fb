// SPDX-License-Identifier: GPL-2.0
/* A broker that starts a renderer, as a browser does: sandbox PROGRAM [ARG]... */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <spectune.h>

static void enter_sandbox(void)
{
	/* Your real policy goes here. */
	struct sock_filter policy[] = { BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };
	struct sock_fprog filter = { 1, policy };
	unsigned int flags = 0;

	/* If the mode holds, seccomp need not force barriers both ways. */
	if (!prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_IBPB_MODE,
		   PR_SPEC_IBPB_MODE_SANDBOX | PR_SPEC_IBPB_MODE_LOCK, 0, 0))
		flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	else
		prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_INDIRECT_BRANCH, PR_SPEC_FORCE_DISABLE, 0, 0);

	/* SPEC_ALLOW also drops this one, so ask for it. */
	prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS, PR_SPEC_FORCE_DISABLE, 0, 0);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter))
		err(1, "seccomp");
}

int main(int argc, char **argv)
{
	int status = 1;

	if (argc > 1 && fork() == 0) {
		enter_sandbox();
		execvp(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}
	wait(&status);
	return !!status;
}
