// SPDX-License-Identifier: GPL-2.0
/* Write a pid, and a kernel thread uses that task's mm, next on this CPU. */
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/pid.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

static struct kthread_worker *worker;
static struct mm_struct *lent;
static unsigned int borrowed;
module_param(borrowed, uint, 0400);

static void borrow(struct kthread_work *work)
{
	kthread_use_mm(lent);
	borrowed++;
	kthread_unuse_mm(lent);
	mmput(lent);
}

static DEFINE_KTHREAD_WORK(borrow_work, borrow);

/* The module's parameter lock lets one writer in at a time. */
static int pid_set(const char *text, const struct kernel_param *kp)
{
	struct task_struct *task;
	int pid, error;

	if (!worker || kstrtoint(text, 10, &pid))
		return -EINVAL;
	kthread_flush_work(&borrow_work);
	error = set_cpus_allowed_ptr(worker->task, cpumask_of(raw_smp_processor_id()));
	if (error)
		return error;

	scoped_guard(rcu) {
		task = pid_task(find_vpid(pid), PIDTYPE_PID);
		lent = task ? get_task_mm(task) : NULL;
	}
	if (!lent)
		return -ESRCH;

	kthread_queue_work(worker, &borrow_work);
	return 0;
}
module_param_call(pid, pid_set, NULL, NULL, 0200);

static int __init borrow_init(void)
{
	struct kthread_worker *created = kthread_create_worker(0, "borrow_mm");

	if (IS_ERR(created))
		return PTR_ERR(created);
	sched_set_fifo_low(created->task);
	worker = created;
	return 0;
}
module_init(borrow_init);

static void __exit borrow_exit(void)
{
	kthread_destroy_worker(worker);
}
module_exit(borrow_exit);

MODULE_DESCRIPTION("spectune selftests: kthread_use_mm() on request");
MODULE_LICENSE("GPL");
