// SPDX-License-Identifier: GPL-2.0
/* Idle for ever in two threads, under the name "sleep". */
#include <err.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *idle(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, idle, NULL) || prctl(PR_SET_NAME, "sleep"))
		errx(1, "cannot start a thread");
	idle(NULL);
}
