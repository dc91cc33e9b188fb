// SPDX-License-Identifier: GPL-2.0
/*
 * Write a number to `flips`, and a static key flips that many times while the
 * last CPU spins on it. The write fails unless that CPU sees each flip.
 */
#include <linux/cpumask.h>
#include <linux/jiffies.h>
#include <linux/jump_label.h>
#include <linux/kthread.h>
#include <linux/module.h>

static DEFINE_STATIC_KEY_FALSE(key);
static bool seen;

static int spin(void *unused)
{
	while (!kthread_should_stop()) {
		if (static_branch_unlikely(&key))
			WRITE_ONCE(seen, true);
		else
			WRITE_ONCE(seen, false);
		cond_resched();
	}
	return 0;
}

static int flip(void)
{
	bool on = !static_key_enabled(&key);
	unsigned long deadline;

	if (on)
		static_branch_enable(&key);
	else
		static_branch_disable(&key);

	deadline = jiffies + 30 * HZ;
	while (READ_ONCE(seen) != on) {
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		cond_resched();
	}
	return 0;
}

static int flips_set(const char *text, const struct kernel_param *kp)
{
	struct task_struct *spinner;
	unsigned int count;
	int err = 0;

	if (kstrtouint(text, 10, &count))
		return -EINVAL;

	spinner = kthread_run_on_cpu(spin, NULL, cpumask_last(cpu_online_mask), "spin/%u");
	if (IS_ERR(spinner))
		return PTR_ERR(spinner);
	while (count-- && !err)
		err = flip();
	kthread_stop(spinner);
	return err;
}
module_param_call(flips, flips_set, NULL, NULL, 0200);

MODULE_DESCRIPTION("spectune selftests: patch text that another CPU is running");
MODULE_LICENSE("GPL");
