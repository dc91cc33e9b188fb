// SPDX-License-Identifier: GPL-2.0
/*
 * Firmware at EL2 of QEMU's virt board. It gives each CPU its own MIDR, answers
 * SMCCC as configured and counts the workaround calls. It mitigates nothing.
 * PSCI goes on to QEMU.
 */
#include <stdbool.h>

#include "entry.h"
#include "firmware.h"

#define SMCCC_VERSION	0x80000000
#define ARCH_FEATURES	0x80000001
#define PSCI_CPU_ON	0xc4000003
#define PSCI_FEATURES	0x8400000a
#define KVM_UID		0x8600ff01
#define KVM_FEATURES	0x86000000
#define KVM_IMPL_VER	0xc6000040
#define KVM_IMPL_CPUS	0xc6000041
#define NOT_SUPPORTED	(-1L)

#define HCR_RW		(1UL << 31)
#define HCR_TSC		(1UL << 19)
#define EC_SMC		0x17

/* QEMU's boot stub. It holds the device tree's address, and enters Linux. */
#define BOOT_STUB	0x40000000UL
#define STUB_DTB	(BOOT_STUB + 24)

#define read_register(name) ({				\
	uint64_t __value;				\
							\
	asm volatile("mrs %0, " #name : "=r" (__value));\
	__value;					\
})
#define write_register(name, value) asm volatile("msr " #name ", %0" : : "r" ((uint64_t)(value)))

static struct firmware_state * const state = (void *)FIRMWARE_STATE;

static int this_cpu(void)
{
	return read_register(mpidr_el1) % FIRMWARE_CPUS;
}

/* The psci node's method is the only property that says "smc". */
static void advertise_hvc(void)
{
	uint32_t *dtb = *(uint32_t **)STUB_DTB;

	for (uint32_t i = 0; i < __builtin_bswap32(dtb[1]) / 4; i++) {
		if (dtb[i] == ('s' | 'm' << 8 | 'c' << 16))
			dtb[i] = 'h' | 'v' << 8 | 'c' << 16;
	}
}

/* Returns the x0 for EL1. */
uint64_t start_cpu(void)
{
	struct firmware_cpu *cpu = &state->cpu[this_cpu()];

	if (!cpu->entry && state->use_hvc)
		advertise_hvc();

	write_register(hcr_el2, HCR_RW | HCR_TSC);
	write_register(vpidr_el2, state->setting[this_cpu()].midr);
	write_register(vmpidr_el2, read_register(mpidr_el1));
	write_register(cnthctl_el2, 3);		/* EL1 owns the timers */
	write_register(cntvoff_el2, 0);
	write_register(cptr_el2, 0x33ff);	/* no traps */
	write_register(sctlr_el1, 0x30d00800);	/* MMU off */
	write_register(spsr_el2, 0x3c5);	/* EL1h, interrupts masked */
	write_register(elr_el2, cpu->entry ?: BOOT_STUB);
	return cpu->context;
}

static long answer(uint32_t function)
{
	const struct firmware_setting *setting = &state->setting[this_cpu()];

	return function == WORKAROUND_1 ? setting->wa1 :
	       function == WORKAROUND_3 ? setting->wa3 : NOT_SUPPORTED;
}

static void count(uint32_t function, uint64_t caller, bool right_conduit)
{
	struct firmware_cpu *cpu = &state->cpu[this_cpu()];
	struct firmware_site *site = cpu->site;

	while (site < cpu->site + FIRMWARE_SITES && site->count &&
	       (site->caller != caller || site->function != function))
		site++;

	if (site == cpu->site + FIRMWARE_SITES || answer(function) < 0 || !right_conduit) {
		cpu->strays++;
		return;
	}
	site->caller = caller;
	site->function = function;
	site->count++;
}

static uint64_t call_qemu(uint64_t function, uint64_t a, uint64_t b, uint64_t c)
{
	register uint64_t x0 asm("x0") = function, x1 asm("x1") = a;
	register uint64_t x2 asm("x2") = b, x3 asm("x3") = c;

	asm volatile("smc #0" : "+r" (x0), "+r" (x1), "+r" (x2), "+r" (x3) : : "memory");
	return x0;
}

static void reply(uint64_t *x, uint64_t x0, uint64_t x1, uint64_t x2, uint64_t x3)
{
	x[0] = x0;
	x[1] = x1;
	x[2] = x2;
	x[3] = x3;
}

/* The list has two cores: the first CPU's own, and moves_to. */
static void list_targets(uint32_t function, uint64_t *x)
{
	if (function == KVM_UID)
		reply(x, 0xb66fb428, 0xe911c52e, 0x564bcaa9, 0x743a004d);
	else if (function == KVM_FEATURES)
		reply(x, 1, 0, 3, 0);		/* functions 0, 64 and 65 */
	else if (function == KVM_IMPL_VER)
		reply(x, 0, 0x10000, 2, 0);
	else if (function == KVM_IMPL_CPUS)
		reply(x, 0, x[1] ? state->moves_to : state->setting[0].midr, 0, 0);
	else
		x[0] = NOT_SUPPORTED;
}

void handle_call(uint64_t *x)
{
	bool smc = read_register(esr_el2) >> 26 == EC_SMC;
	uint64_t next = read_register(elr_el2) + (smc ? 4 : 0);
	uint32_t function = x[0];

	write_register(elr_el2, next);

	if (function == WORKAROUND_1 || function == WORKAROUND_3) {
		count(function, next - 4, smc != state->use_hvc);
		/* SMCCC allows this, and the caller must cope. */
		for (int i = 0; i < 4; i++)
			x[i] = 0xdead0000 + i;
	} else if (function == SMCCC_VERSION) {
		x[0] = 0x10001;
	} else if (function == ARCH_FEATURES) {
		state->cpu[this_cpu()].wa1_probes += (uint32_t)x[1] == WORKAROUND_1;
		state->cpu[this_cpu()].wa3_probes += (uint32_t)x[1] == WORKAROUND_3;
		x[0] = answer(x[1]);
	} else if (function == PSCI_FEATURES && (uint32_t)x[1] == SMCCC_VERSION) {
		x[0] = 0;
	} else if (function == PSCI_CPU_ON) {
		state->cpu[x[1] % FIRMWARE_CPUS].entry = x[2];
		state->cpu[x[1] % FIRMWARE_CPUS].context = x[3];
		x[0] = call_qemu(function, x[1], (uint64_t)_start, 0);
	} else if ((function & 0xbfffffe0) == 0x84000000) {
		x[0] = call_qemu(function, x[1], x[2], x[3]);
	} else if (state->moves_to) {
		list_targets(function, x);
	} else {
		x[0] = NOT_SUPPORTED;
	}
}
