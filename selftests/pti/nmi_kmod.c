// SPDX-License-Identifier: GPL-2.0
/* Write a number to `send`, and the other CPUs get that many NMIs. */
#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include <asm/apic.h>
#include <asm/nmi.h>

static DEFINE_PER_CPU(bool, expected);

/* NMIs that hit the exit code between its CR3 write and its LFENCE. */
static unsigned int in_flush_loop;
module_param(in_flush_loop, uint, 0400);

static bool just_after_invlpg(unsigned long ip)
{
	u8 code[32];

	/* "invlpg (%rdi)", as the two 64-bit exits have it. */
	return !copy_from_kernel_nofault(code, (void *)ip - sizeof(code), sizeof(code)) &&
	       strnstr(code, "\x0f\x01\x3f", sizeof(code));
}

static int take_nmi(unsigned int type, struct pt_regs *regs)
{
	if (!this_cpu_xchg(expected, false))
		return NMI_DONE;
	if (!user_mode(regs) && just_after_invlpg(regs->ip))
		in_flush_loop++;
	return NMI_HANDLED;
}

static void send_one(int cpu)
{
	WRITE_ONCE(per_cpu(expected, cpu), true);
	__apic_send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
	while (READ_ONCE(per_cpu(expected, cpu)))
		cpu_relax();

	/* Leave it time to get on, but a different time each turn. */
	for (int i = get_random_u32_below(1024); i; i--)
		cpu_relax();
}

static int send_set(const char *text, const struct kernel_param *kp)
{
	unsigned int count;
	int cpu;

	if (kstrtouint(text, 10, &count))
		return -EINVAL;

	while (count--) {
		cond_resched();
		guard(preempt)();
		for_each_online_cpu(cpu) {
			if (cpu != smp_processor_id())
				send_one(cpu);
		}
	}
	return 0;
}
module_param_call(send, send_set, NULL, NULL, 0200);

static int __init nmi_init(void)
{
	return register_nmi_handler(NMI_LOCAL, take_nmi, 0, "spectune");
}
module_init(nmi_init);

static void __exit nmi_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, "spectune");
}
module_exit(nmi_exit);

MODULE_DESCRIPTION("spectune selftests: NMIs on request");
MODULE_LICENSE("GPL");
