/* SPDX-License-Identifier: GPL-2.0 */
/* The test firmware's memory. The runner fills in the settings; tests read the counts. */
#ifndef FIRMWARE_H
#define FIRMWARE_H

#include <stdint.h>

#define FIRMWARE_STATE	0x5f100000
#define FIRMWARE_CPUS	4
#define FIRMWARE_SITES	256

#define WORKAROUND_1	0x80008000
#define WORKAROUND_3	0x80003fff

struct firmware_state {
	uint32_t use_hvc;
	/* If not 0: pose as a KVM that may move its guest to a core with this MIDR. */
	uint32_t moves_to;
	struct firmware_setting {
		uint32_t midr;
		/* What SMCCC_ARCH_FEATURES answers. */
		int16_t wa1, wa3;
	} setting[FIRMWARE_CPUS];
	struct firmware_cpu {
		/* Calls that were never advertised, or that did not fit below. */
		uint64_t strays;
		/* SMCCC_ARCH_FEATURES calls that asked about each workaround. */
		uint64_t wa1_probes, wa3_probes;
		uint64_t entry, context;	/* from CPU_ON */
		struct firmware_site {
			uint64_t caller, function, count;
		} site[FIRMWARE_SITES];
	} cpu[FIRMWARE_CPUS];
};

#endif
