// SPDX-License-Identifier: GPL-2.0
/*
 * The machine's own nginx, memcached and PostgreSQL, each with a client that is not
 * protected, on one CPU. They are private copies: they run as nobody in a temporary
 * folder, and listen only on a socket there.
 */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../bench/bench.h"
#include "../ibpb/barriers.h"
#include "util.h"

#define FIND_PROGRAMS \
	"PATH=$PATH:/usr/sbin; for d in /usr/lib/postgresql/*/bin; do PATH=$d:$PATH; done; "

enum policy { UNPROTECTED, STOCK_PRCTL, OURS, POLICIES };

static const struct server {
	const char *name, *programs;
	/* Shell commands. The first is run once, and may be NULL. */
	const char *prepare, *serve, *socket;
	/* A request and the end of its answer, or else a client that makes $1 requests */
	const char *request, *answer, *client;
} servers[] = {
	{
		"nginx", "nginx",
		"echo page >page; echo \"daemon off; pid nginx.pid; error_log stderr; events {} http {\n"
		"access_log off; keepalive_requests 1000000000; client_body_temp_path t;\n"
		"proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;\n"
		"server { listen unix:$PWD/nginx; root .; } }\" >nginx.conf",
		"exec nginx -e stderr -p \"$PWD\" -c nginx.conf", "nginx",
		"GET /page HTTP/1.1\r\nHost: bench\r\n\r\n", "\r\n\r\npage\n",
	}, {
		"memcached", "memcached", NULL, "exec memcached -s memcached", "memcached",
		"set k 0 0 1 noreply\r\nv\r\nget k\r\n", "v\r\nEND\r\n",
	}, {
		"pgbench", "initdb pg_ctl postgres pgbench",
		"initdb -N -A trust -U bench data && pg_ctl -w -t 600 -D data -o \"-k $PWD -h '' -F\" start &&\n"
		"{ pgbench -i -I dtGp --unlogged-tables -h \"$PWD\" -U bench postgres; ok=$?\n"
		"pg_ctl -w -t 600 -D data stop; exit $ok; }",
		"exec postgres -D data -k \"$PWD\" -h '' -F -c autovacuum=off", ".s.PGSQL.5432",
		.client = "exec pgbench -S -n -t $1 -h \"$PWD\" -U bench postgres",
	},
};

static const char *folder;
static const struct server *server;
static int connection, requests;
static pid_t owner;

static int protect(enum policy policy)
{
	if (policy == STOCK_PRCTL)
		return spec_set(PR_SPEC_INDIRECT_BRANCH, PR_SPEC_DISABLE);
	return policy == OURS && (spec_set(PR_SPEC_IBPB_MODE, PROTECT) ||
				  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
				  spec_set(PR_SPEC_IBPB_DOMAIN, SHARED | KEEP_EXEC));
}

static pid_t start_command(const char *command, enum policy policy, int number)
{
	char script[1024], argument[16];
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child)
		return child;

	if (!geteuid())
		become_nobody();
	if (chdir(folder) || protect(policy))
		err(1, "starting %s", server->name);
	prctl(PR_SET_PDEATHSIG, SIGINT, 0, 0, 0);
	snprintf(script, sizeof(script), "exec >>log 2>&1; " FIND_PROGRAMS "%s", command);
	snprintf(argument, sizeof(argument), "%d", number);
	/* No PGHOST or the like may point these at another server. */
	execle("/bin/sh", "sh", "-c", script, "sh", argument, NULL,
	       (char *[]){ "PATH=/usr/local/sbin:/usr/local/bin:/usr/bin:/bin", NULL });
	err(1, "/bin/sh");
}

static bool succeeds(const char *command, int number)
{
	return !reap(start_command(command, UNPROTECTED, number));
}

static void __attribute__((noreturn)) give_up(const char *what)
{
	errx(1, "%s %s:\n%s", server->name, what, slurp("%s/log", folder));
}

static void connect_to(pid_t pid)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", folder, server->socket);
	connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	while (connect(connection, (struct sockaddr *)&address, sizeof(address)) ||
	       (server->client && !strstr(slurp("%s/data/postmaster.pid", folder), "ready"))) {
		if (waitpid(pid, NULL, WNOHANG))
			give_up("did not start");
		usleep(10000);
		close(connection);
		connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	}
	if (server->client)
		close(connection);
}

static void ask(void)
{
	size_t length = 0, end = strlen(server->answer);
	char answer[1024];

	if (write(connection, server->request, strlen(server->request)) < 0)
		give_up("has gone");
	while (length < end || memcmp(answer + length - end, server->answer, end)) {
		struct pollfd readable = { connection, POLLIN };
		ssize_t got;

		/* A blocked read() would also be woken when the server takes the request. */
		poll(&readable, 1, -1);
		got = read(connection, answer + length, sizeof(answer) - length);
		if (got <= 0)
			give_up("gave a wrong answer");
		length += got;
	}
}

/* One request's nanoseconds. */
static double load(void)
{
	uint64_t start = now_ns();

	if (server->client && !succeeds(server->client, requests))
		give_up("failed");
	for (int i = 0; !server->client && i < requests; i++)
		ask();
	return (double)(now_ns() - start) / requests;
}

static void fill(struct row *row, const void *policy)
{
	pid_t pid = start_command(server->serve, *(enum policy *)policy, 0);
	struct counter barriers = {};

	connect_to(pid);
	load();
	if (counting && count_barriers(&barriers, last_cpu(0))) {
		load();
		row->events[0] = (double)counter_read(&barriers) / requests;
		counter_close(&barriers);
	}
	take_sample(row, load);
	kill(pid, SIGINT);
	reap(pid);
}

static void remove_folder(void)
{
	if (getpid() == owner && succeeds("rm -rf ./*", 0))
		rmdir(folder);
}

static const char *prepare_server(void)
{
	static char text[160];

	snprintf(text, sizeof(text), "for p in %s; do command -v $p || exit 1; done", server->programs);
	if (!succeeds(text, 0)) {
		snprintf(text, sizeof(text), "needs %s", server->programs);
		return text;
	}
	if (server->prepare && !succeeds(server->prepare, 0))
		give_up("cannot be set up");
	return NULL;
}

static const char *obstacle(enum policy policy)
{
	if (policy == STOCK_PRCTL && !ibpb_conditional() && !ibpb_always_on())
		return "this boot has no IBPB";
	return ibpb_obstacle(policy == OURS, policy == OURS);
}

static void run(struct table *table)
{
	static const char * const names[] = { "unprotected", "PR_SPEC_DISABLE", "protect, one domain" };
	char name[48];

	if (counting) {
		find_barriers();
		folder = mkdtemp(strdup("/tmp/spectune-servers-XXXXXX"));
		if (!folder || (!geteuid() && chown(folder, 65534, 65534)))
			err(1, "cannot make a folder in /tmp");
		owner = getpid();
		atexit(remove_folder);
	}
	requests = machine.emulated ? 200 : 5000;

	for (server = servers; server < servers + sizeof(servers) / sizeof(*servers); server++) {
		const char *missing = counting ? prepare_server() : NULL;

		for (enum policy policy = 0; policy < POLICIES; policy++) {
			struct row *row;

			snprintf(name, sizeof(name), "%s: %s", server->name, names[policy]);
			row = add_row(table, name);
			row->baseline = row - policy;
			if (missing || obstacle(policy))
				skip_row(row, missing ?: obstacle(policy));
			else
				fill_in_child(row, fill, &policy);
		}
	}
}

static void __attribute__((constructor)) servers_bench(void)
{
	static struct table table = { "servers", "request", { "barriers" }, run, .on_request = true };

	add_table(&table);
}
