// SPDX-License-Identifier: GPL-2.0
/* 100 one-page flushes that leave the kernel by the 32-bit SYSRET. */
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static volatile char page[4096] __attribute__((aligned(4096)));

int main(void)
{
	unsigned long vsyscall = getauxval(AT_SYSINFO);

	for (int i = 0; vsyscall && i < 100; i++) {
		long ret = SYS_madvise;

		page[0] = 1;
		asm volatile("call *%4" : "+a" (ret)
			     : "b" (page), "c" (sizeof(page)), "d" (MADV_DONTNEED), "S" (vsyscall)
			     : "memory");
		if (ret || page[0])
			return 1;
	}
	return !vsyscall;
}
