// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "flushes.h"
#include "text.h"
#include "util.h"

#define PMD_SIZE (2UL << 20)

bool has_pti_and_pcid(void)
{
	return cpu_flag("pti") && cpu_flag("pcid");
}

bool count_invpcids(struct counter *counter, int cpu)
{
	const struct text *text = all_text();

	for (uint64_t at = 0; (at = find_code(text, at, "\x66\x0f\x38\x82", 4)); )
		count_address(counter, cpu, at);
	return counter->events;
}

char *scratch_pages(void)
{
	char *pages = mmap(NULL, 2 * PMD_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		err(1, "mmap");
	madvise(pages, 2 * PMD_SIZE, MADV_NOHUGEPAGE);
	pages += -(uintptr_t)pages % PMD_SIZE;
	pages[MOST_PAGES * PAGE] = 1;
	return pages;
}

void touch_and_discard(char *pages, int count)
{
	for (int i = 0; i < count; i++)
		((volatile char *)pages)[i * PAGE] = 1;
	madvise(pages, count * PAGE, MADV_DONTNEED);
}

void arm_cow(char *page)
{
	madvise(page, PAGE, MADV_DONTNEED);
	if (*(volatile char *)page)
		errx(1, "a discarded page is not zero");
}

void flush_two_pages(char *pages, int gap)
{
	struct iovec both[] = { { pages, 1 }, { pages + gap * PAGE, 1 } };
	static int zero;

	zero = zero ?: open("/dev/zero", O_RDONLY);
	arm_cow(both[0].iov_base);
	arm_cow(both[1].iov_base);
	if (readv(zero, both, 2) != 2)
		err(1, "/dev/zero");
}

/* It outranks its parent, and so runs as soon as it is woken. */
static int *start_sleeper(void)
{
	int *futex = shared_memory(sizeof(*futex));
	struct sched_param fifo = { 2 };
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
		for (;;)
			syscall(SYS_futex, futex, FUTEX_WAIT, 0, NULL);
	}
	if (sched_setscheduler(child, SCHED_FIFO, &fifo))
		err(1, "SCHED_FIFO");
	return futex;
}

void flush_then_switch(char *page)
{
	static __thread int *futex;

	futex = futex ?: start_sleeper();
	arm_cow(page);
	/* This writes to @page, and then wakes the sleeper. */
	if (syscall(SYS_futex, futex, FUTEX_WAKE_OP, 1, 0, page,
		    FUTEX_OP(FUTEX_OP_SET, 1, FUTEX_OP_CMP_EQ, 1)) < 0)
		err(1, "futex");
}

bool read_ledger(struct ledger *ledger)
{
	return sscanf(slurp("/sys/module/pti_ledger/parameters/totals"),
		      "violations %lu overflows %lu invpcid %lu invlpg %lu full %lu",
		      &ledger->violations, &ledger->overflows, &ledger->invpcid,
		      &ledger->invlpg, &ledger->full) == 5;
}
