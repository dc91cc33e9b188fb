// SPDX-License-Identifier: GPL-2.0
/* Loads for ht_stress_test.sh and for watching from outside. They run until killed. */
#include <err.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core.h"
#include "sqpoll.h"
#include "util.h"

static void churn_cookies(void)
{
	uint64_t state = 1;

	/* Between two children there may be no cookie at all. */
	for (;;) {
		uint32_t *counter = shared_memory(4096);
		pid_t child = fork();

		if (!child) {
			for (int i = 0; i < 20; i++) {
				tag();
				for (int j = random_below(&state, 100000); j; j--)
					++*(volatile uint32_t *)counter;
			}
			_exit(0);
		}
		reap(child);
		munmap(counter, 4096);
		usleep(random_below(&state, 100000));
	}
}

/* Interrupts, and softirqs that take the FPU. */
static void take_interrupts(void)
{
	int fd;

	if (!open_probes(last_cpu(0), &fd) || ioctl(fd, PROBE_TIMER, 1000000L))
		err(1, "probe_kmod");
	pause();
}

int main(int argc, char **argv)
{
	const char *load = argc == 2 ? argv[1] : "";
	void *page = shared_memory(4096);

	if (!strcmp(load, "compute"))
		count_in_user_mode(page);
	else if (!strcmp(load, "system-calls"))
		count_system_calls(page);
	else if (!strcmp(load, "guest"))
		run_guest(GUEST_EXITS, NULL);
	else if (!strcmp(load, "cookies"))
		churn_cookies();
	else if (!strcmp(load, "interrupts"))
		take_interrupts();
	else if (!strcmp(load, "sqpoll") && start_sqpoll(0) > 0)
		count_system_calls(page);
	errx(1, "usage: ht_load_tool compute|system-calls|guest|cookies|interrupts|sqpoll");
}
