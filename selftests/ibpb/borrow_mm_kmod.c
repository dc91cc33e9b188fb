// SPDX-License-Identifier: GPL-2.0
/* Write a pid, and a kernel thread uses that task's mm, next on this CPU. */
#include <linux/completion.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/pid.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

static DECLARE_COMPLETION(unloading);
static DECLARE_COMPLETION(gone);
static unsigned int started, borrowed;
module_param(borrowed, uint, 0400);

static int borrow(void *mm)
{
	kthread_use_mm(mm);
	borrowed++;
	kthread_unuse_mm(mm);
	mmput(mm);
	/* Stay long enough for the test to see that this was a kernel thread. */
	wait_for_completion_interruptible_timeout(&unloading, 30 * HZ);
	kthread_complete_and_exit(&gone, 0);
}

static int pid_set(const char *text, const struct kernel_param *kp)
{
	struct task_struct *task;
	struct mm_struct *mm;
	int pid;

	if (kstrtoint(text, 10, &pid))
		return -EINVAL;
	scoped_guard(rcu) {
		task = pid_task(find_vpid(pid), PIDTYPE_PID);
		mm = task ? get_task_mm(task) : NULL;
	}
	if (!mm)
		return -ESRCH;

	task = kthread_create(borrow, mm, "borrow_mm");
	if (IS_ERR(task)) {
		mmput(mm);
		return PTR_ERR(task);
	}
	started++;
	kthread_bind(task, raw_smp_processor_id());
	sched_set_fifo_low(task);
	wake_up_process(task);
	return 0;
}
module_param_call(pid, pid_set, NULL, NULL, 0200);

static void __exit borrow_exit(void)
{
	complete_all(&unloading);
	while (started--)
		wait_for_completion(&gone);
}
module_exit(borrow_exit);

MODULE_DESCRIPTION("spectune selftests: kthread_use_mm() on request");
MODULE_LICENSE("GPL");
