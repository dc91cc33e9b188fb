// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "calls.h"
#include "text.h"
#include "util.h"

/* The trampoline's alias is in the fixmap, at the very top. */
#define FIXMAP		(-(32UL << 20))
#define VECTORS_SIZE	(4 * 2048)

static const volatile struct firmware_state *state;
static uint64_t text_start, text_end, vectors;

const volatile struct firmware_state *map_firmware(void)
{
	char flag[64];
	void *memory;
	int fd;

	snprintf(flag, sizeof(flag), "spectune_firmware=%#x", FIRMWARE_STATE);
	if (state || !boot_flag(flag))
		return state;

	fd = open("/dev/mem", O_RDONLY);
	memory = mmap(NULL, sizeof(*state), PROT_READ, MAP_SHARED, fd, FIRMWARE_STATE);
	close(fd);
	if (memory == MAP_FAILED)
		return NULL;

	text_start = kernel_symbol("_stext");
	vectors = kernel_symbol("__bp_harden_el1_vectors");
	text_end = kernel_symbol("_etext");
	state = memory;
	return state;
}

static enum caller classify(uint64_t address)
{
	if (address - vectors < VECTORS_SIZE)
		return VECTORS;
	if (address >= text_start && address < text_end)
		return KERNEL;
	return address >= FIXMAP ? TRAMPOLINE : FILTER;
}

uint64_t firmware_calls(int cpu, uint32_t function, int callers)
{
	const volatile struct firmware_site *site = state->cpu[cpu].site;
	uint64_t sum = 0;

	for (int i = 0; i < FIRMWARE_SITES && site[i].count; i++) {
		if (site[i].function == function && (classify(site[i].caller) & callers))
			sum += site[i].count;
	}
	return sum;
}

int install_filter(void)
{
	/* It reads an argument, or seccomp would cache its answer. */
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { 2, code };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ?:
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0);
}

int install_unprivileged_filter(void)
{
	if (!geteuid())
		become_nobody();
	return install_filter();
}
