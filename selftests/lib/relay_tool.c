// SPDX-License-Identifier: GPL-2.0
/*
 * Run a command on three pipes, and carry them over the serial port that is our
 * own standard input and output. scripts/lab/vm/streams.py is the other end.
 *
 * A frame is a stream's number, a length and that many bytes. From the guest,
 * stream 0 asks for input. The host answers with one frame, which is empty at
 * the end of the input, so the port's small buffer never overflows.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util.h"

static struct {
	uint8_t stream;
	uint16_t length;
	char data[PIPE_BUF];
} __attribute__((packed)) frame;

#define HEADER offsetof(typeof(frame), data)

static void send_frame(int stream, size_t length)
{
	frame.stream = stream;
	frame.length = length;
	if (write(1, &frame, HEADER + length) != HEADER + length)
		err(125, "writing to the port");
}

static void receive(char *into, size_t size)
{
	for (ssize_t got; size; into += got, size -= got) {
		got = read(0, into, size);
		if (got <= 0)
			err(125, "reading from the port");
	}
}

/* Returns how much it carried, which is 0 at the end of the stream. */
static int carry_output(int stream, int fd)
{
	int got = read(fd, frame.data, sizeof(frame.data));

	if (got <= 0)
		return 0;
	send_frame(stream, got);
	return got;
}

/* Returns false at the end of the input, or once the command has closed it. */
static bool carry_input(int fd)
{
	receive((char *)&frame, HEADER);
	receive(frame.data, frame.length);
	return frame.length && write(fd, frame.data, frame.length) > 0;
}

static pid_t start(char **argv, int *ours)
{
	int pipes[3][2];
	pid_t child;

	for (int i = 0; i < 3; i++) {
		if (pipe2(pipes[i], O_CLOEXEC))
			err(125, "pipe");
	}
	child = fork();
	if (child < 0)
		err(125, "fork");
	for (int i = 0; i < 3; i++) {
		if (!child)
			dup2(pipes[i][!!i], i);
		close(pipes[i][!!i]);
		ours[i] = pipes[i][!i];
	}
	if (child)
		return child;
	execvp(argv[0], argv);
	err(127, "%s", argv[0]);
}

int main(int argc, char **argv)
{
	enum { ROOM, OUT, ERR, PORT, EXIT, FDS };
	int ours[3], left;
	pid_t child = start(argv + 1, ours);
	struct pollfd fds[FDS] = {
		[ROOM] = { ours[0], POLLOUT },
		[OUT] = { ours[1], POLLIN },
		[ERR] = { ours[2], POLLIN },
		[PORT] = { -1, POLLIN },
		[EXIT] = { syscall(SYS_pidfd_open, child, 0), POLLIN },
	};

	signal(SIGPIPE, SIG_IGN);
	while (TEMP_FAILURE_RETRY(poll(fds, FDS, -1)) > 0 && !fds[EXIT].revents) {
		for (int i = OUT; i <= ERR; i++) {
			if (fds[i].revents && !carry_output(i, ours[i]))
				fds[i].fd = -1;
		}
		if (fds[ROOM].revents) {
			send_frame(0, 0);
			fds[ROOM].fd = -1;
			fds[PORT].fd = 0;
		} else if (fds[PORT].revents) {
			fds[PORT].fd = -1;
			if (carry_input(ours[0]))
				fds[ROOM].fd = ours[0];
			else
				close(ours[0]);
		}
	}

	/* Only what is there now: the command may have left a writer behind. */
	for (int i = OUT; i <= ERR; i++) {
		if (ioctl(ours[i], FIONREAD, &left))
			err(125, "FIONREAD");
		while (left > 0)
			left -= carry_output(i, ours[i]);
	}
	return reap(child);
}
