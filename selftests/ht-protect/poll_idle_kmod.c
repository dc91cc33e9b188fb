// SPDX-License-Identifier: GPL-2.0
/* A cpuidle driver with only the polling state, as if all others were disabled. */
#include <linux/cpuidle.h>
#include <linux/module.h>

/* With an owner, its devices would keep the module from being unloaded. */
static struct cpuidle_driver driver = { .name = "only_poll", .state_count = 1 };

static int __init poll_idle_init(void)
{
	cpuidle_poll_state_init(&driver);
	return cpuidle_register(&driver, NULL);
}
module_init(poll_idle_init);

static void __exit poll_idle_exit(void)
{
	cpuidle_unregister(&driver);
}
module_exit(poll_idle_exit);

MODULE_DESCRIPTION("spectune selftests: idle in poll_idle()");
MODULE_LICENSE("GPL");
