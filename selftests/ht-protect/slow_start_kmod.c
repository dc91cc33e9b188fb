// SPDX-License-Identifier: GPL-2.0
/* Hold up a starting CPU after it has joined the SMT mask, but not yet the lock. */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/module.h>

static unsigned int stalls;
module_param(stalls, uint, 0400);

static int stall(struct kprobe *probe, struct pt_regs *regs)
{
	mdelay(200);
	stalls++;
	return 0;
}

static struct kprobe probe = { .symbol_name = "sched_cpu_starting", .pre_handler = stall };

static int __init slow_start_init(void)
{
	return register_kprobe(&probe);
}
module_init(slow_start_init);

static void __exit slow_start_exit(void)
{
	unregister_kprobe(&probe);
}
module_exit(slow_start_exit);

MODULE_DESCRIPTION("spectune selftests: a CPU that is slow to come online");
MODULE_LICENSE("GPL");
