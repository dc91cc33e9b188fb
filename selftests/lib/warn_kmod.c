// SPDX-License-Identifier: GPL-2.0
/* Loading this makes the kernel warn, to show that the runner notices. */
#include <linux/bug.h>
#include <linux/module.h>

static int __init warn_init(void)
{
	WARN(1, "a deliberate warning\n");
	return 0;
}
module_init(warn_init);

MODULE_DESCRIPTION("spectune selftests: provoke a warning");
MODULE_LICENSE("GPL");
