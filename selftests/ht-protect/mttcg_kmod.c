// SPDX-License-Identifier: GPL-2.0
/*
 * Make kernel text safe to patch in a QEMU whose CPUs run at once.
 *
 * QEMU drops its translations of some code just before a store to it. Another
 * CPU can translate the old bytes in between, and then keeps running them. When
 * they are text_poke_bp()'s int3, any kernel panics, a stock one too.
 *
 * So make each store twice: the second drops what was translated during the
 * first. No trap is caught here, and a stray int3 is as fatal as ever.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/string.h>

static int store_first(struct kprobe *probe, struct pt_regs *regs)
{
	memcpy((void *)regs_get_kernel_argument(regs, 0),
	       (void *)regs_get_kernel_argument(regs, 1),
	       regs_get_kernel_argument(regs, 2));
	return 0;
}

static struct kprobe probe = {
	.symbol_name = "text_poke_memcpy",
	.pre_handler = store_first,
};

static int __init mttcg_init(void)
{
	return register_kprobe(&probe);
}
module_init(mttcg_init);

static void __exit mttcg_exit(void)
{
	unregister_kprobe(&probe);
}
module_exit(mttcg_exit);

MODULE_DESCRIPTION("spectune selftests: work around QEMU's stale translations");
MODULE_LICENSE("GPL");
