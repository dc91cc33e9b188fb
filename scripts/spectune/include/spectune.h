/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * spectune's selectors for PR_SET_SPECULATION_CTRL and PR_GET_SPECULATION_CTRL.
 * Include it before or after <linux/prctl.h>, patched or not.
 *
 * Setting a mode replaces it. Under a lock, naming a direction adds it to the
 * locked ones, and only PR_SPEC_IBPB_MODE_DEFAULT can fail with EPERM. Naming
 * a direction also leaves the domain.
 */
#ifndef SPECTUNE_H
#define SPECTUNE_H

#include <linux/prctl.h>

#ifndef PR_SPEC_IBPB_MODE
#define PR_SPEC_IBPB_MODE		0x49425042	/* "IBPB" */
# define PR_SPEC_IBPB_MODE_DEFAULT	0
# define PR_SPEC_IBPB_MODE_SANDBOX	(1 << 0)	/* others are protected from me */
# define PR_SPEC_IBPB_MODE_PROTECT	(1 << 1)	/* I am protected from others */
# define PR_SPEC_IBPB_MODE_LOCK		(1 << 2)	/* no bit can be cleared again */
#endif

#ifndef PR_SPEC_IBPB_DOMAIN
#define PR_SPEC_IBPB_DOMAIN		0x49425044	/* "IBPD" */
# define PR_SPEC_IBPB_DOMAIN_PRIVATE	0		/* leave: trust no other process */
# define PR_SPEC_IBPB_DOMAIN_SHARED	(1 << 0)	/* start a domain; children join */
# define PR_SPEC_IBPB_DOMAIN_KEEP_EXEC	(1 << 1)	/* with SHARED; needs no_new_privs */
#endif

#ifndef PR_SPEC_BSE
#define PR_SPEC_BSE			0x42534520	/* "BSE "; PR_SPEC_FORCE_DISABLE */
#endif

#endif /* SPECTUNE_H */
