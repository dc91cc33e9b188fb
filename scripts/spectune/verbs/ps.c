// SPDX-License-Identifier: GPL-2.0
/* `spectune ps`: each process with its unit, mode, domain and tag. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "base/usage.h"
#include "system/process.h"
#include "verbs/verbs.h"

static bool listed(const struct process *process)
{
	return !process->kthread && (!geteuid() || process->uid == geteuid());
}

static const char *mode_column(const struct process *process)
{
	const char * const words[] = {
		process->cause[SANDBOX] ? "sandbox" : NULL,
		process->cause[PROTECT] ? "protect" : NULL,
		strstr(process->ibpb, "locked") ? "locked" : NULL,
		process->cause[STOCK_PRCTL] ? "stock-prctl" : NULL,
		process->cause[SECCOMP] ? "seccomp" : NULL,
		!strcmp(process->bse, "marked") ? "marked" : NULL,
	};
	const char *column = NULL;

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++) {
		if (words[i])
			column = column ? text_of("%s,%s", column, words[i]) : words[i];
	}
	return column ?: "-";
}

static const char *domain_column(const struct process *process)
{
	bool rest = !strcmp(process->side, "rest");

	if (*process->side && process->user >= 0)
		return text_of("%s (uid %lld%s%s)", process->domain, process->user,
			       rest ? "" : ", ", rest ? "" : process->side);
	if (*process->side)
		return rest ? process->domain : text_of("%s (%s)", process->domain, process->side);
	if (*process->token)
		return text_of("#%.8s", process->token);
	return *process->outside ? text_of("(outside: %s)", process->outside) : "-";
}

static void add_row(pid_t pid, const struct process *process, void *table)
{
	if (!listed(process))
		return;
	table_row(table, text_of("%d", pid), text_of("%u", process->uid),
		  *process->unit ? process->unit : "-", mode_column(process), domain_column(process),
		  process->tagged > 0 ? text_of("%08x", (unsigned int)process->cookie) : "-",
		  process->name);
}

static void print_table(void)
{
	static const struct column columns[] = {
		{ "PID", ALIGN_RIGHT }, { "UID", ALIGN_RIGHT }, { "UNIT" }, { "MODE" },
		{ "DOMAIN" }, { "TAG" }, { "COMMAND" }, {}
	};
	struct table table = { columns };

	each_process(add_row, &table);
	table_print(&table);
}

static void add_object(pid_t pid, const struct process *process, void *unused)
{
	if (!listed(process))
		return;
	json_object(NULL, JSON_INLINE);
	json_number("pid", pid);
	json_number("uid", process->uid);
	json_string("name", process->name);
	json_nonempty("ibpb_mode", process->ibpb);
	json_nonempty("bse", process->bse);
	print_domain_json(process);
	json_string("tag", process->tagged > 0 ? text_of("%" PRIx64, process->cookie) : NULL);
	json_close();
}

static void print_json(void)
{
	json_begin();
	json_array("processes", JSON_LINES);
	each_process(add_object, NULL);
	json_end();
}

int command_ps(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool json = false;
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option != 'j')
			bad_option(EXIT_USAGE, option, argv);
		json = true;
	}
	if (optind < argc)
		bad_usage(EXIT_USAGE, "ps takes no arguments; 'spectune status PID' shows one process");

	(json ? print_json : print_table)();
	return 0;
}
