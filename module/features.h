/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The list of features. C code defines FEATURE() and includes this file. The
 * makefiles, dkms.conf and the host scripts read each entry's first line:
 *
 * FEATURE(constant, symbol, name, architecture as in uname, Kconfig option,
 *	   folder under /sys/module, values for `spectune set`, or else how to change it)
 */
FEATURE(IBPB, ibpb, "ibpb", x86_64, SPEC_IBPB_MODE,
	"spec_ibpb", NULL, "boot with ibpb_mode=on or off, and use 'spectune run'")
FEATURE(PTI, pti, "pti", x86_64, PTI_DEFER_FLUSH,
	"pti_defer", "on or off", NULL)
FEATURE(SIGRETURN, sigreturn, "sigreturn", x86_64, X86_SIGRETURN_SKIP_XSAVES,
	"sigreturn", NULL, "only its Kconfig option turns it off")
FEATURE(HT_PROTECT, ht_protect, "ht-protect", x86_64, SCHED_CORE_HT_PROTECT,
	"ht_protect", "off, on or guest", NULL)
FEATURE(BSE, bse, "bse", aarch64, MITIGATE_SPECTRE_BSE,
	"spectre_bse", NULL, "boot with spectre_bse=off, on or prctl")
