// SPDX-License-Identifier: GPL-2.0
/*
 * Each open file of /proc/ht_rwsem is an rwsem that user code can hold. The kernel
 * has none that is held at the gate, so nothing else would test that spin.
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/rwsem.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "rwsem_kmod.h"

struct lock {
	struct rw_semaphore sem;
	/* Spinners look at the owner, so it has to outlive them. */
	struct task_struct *owner;
};

/* Lockdep allows no lock in user mode, so it is told otherwise. */
static long lock_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct lock *lock = file->private_data;

	switch (command) {
	case RWSEM_LOCK:
		if (down_write_killable(&lock->sem))
			return -EINTR;
		rwsem_release(&lock->sem.dep_map, _THIS_IP_);
		WRITE_ONCE(lock->owner, get_task_struct(current));
		return 0;
	case RWSEM_UNLOCK:
		if (READ_ONCE(lock->owner) != current)
			return -EPERM;
		WRITE_ONCE(lock->owner, NULL);
		rwsem_acquire(&lock->sem.dep_map, 0, 1, _THIS_IP_);
		up_write(&lock->sem);
		put_task_struct(current);
		return 0;
	}
	return -ENOTTY;
}

static int open_lock(struct inode *inode, struct file *file)
{
	struct lock *lock = kzalloc(sizeof(*lock), GFP_KERNEL);

	if (!lock)
		return -ENOMEM;
	init_rwsem(&lock->sem);
	file->private_data = lock;
	return 0;
}

static int close_lock(struct inode *inode, struct file *file)
{
	struct lock *lock = file->private_data;

	if (lock->owner)
		put_task_struct(lock->owner);
	kfree(lock);
	return 0;
}

static const struct proc_ops lock_ops = {
	.proc_open = open_lock,
	.proc_release = close_lock,
	.proc_ioctl = lock_ioctl,
};

static int __init lock_init(void)
{
	return proc_create("ht_rwsem", 0600, NULL, &lock_ops) ? 0 : -ENOMEM;
}
module_init(lock_init);

static void __exit lock_exit(void)
{
	remove_proc_entry("ht_rwsem", NULL);
}
module_exit(lock_exit);

MODULE_DESCRIPTION("spectune selftests: an rwsem that is held in user mode");
MODULE_LICENSE("GPL");
