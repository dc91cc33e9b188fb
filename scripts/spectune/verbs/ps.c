// SPDX-License-Identifier: GPL-2.0
/* `spectune ps`: each process with its unit, mode, domain and tag. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "base/usage.h"
#include "system/process.h"
#include "verbs/verbs.h"

#define COLUMNS	7

struct listing {
	const char *(*rows)[COLUMNS];
	int count;
};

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
	if (*process->side)
		return text_of("%s%s", visible(process->domain),
			       strcmp(process->side, "root") ? "" : " (root)");
	if (*process->token)
		return text_of("#%.8s", process->token);
	return *process->outside ? text_of("(outside: %s)", process->outside) : "-";
}

static void add_row(struct listing *listing, const char *row[COLUMNS])
{
	listing->rows = resized(listing->rows, listing->count + 1, sizeof(*listing->rows));
	memcpy(listing->rows[listing->count++], row, sizeof(*listing->rows));
}

static void add_process(pid_t pid, const struct process *process, void *listing)
{
	if (!listed(process))
		return;
	add_row(listing, (const char *[]){
		text_of("%d", pid), text_of("%u", process->uid),
		*process->unit ? visible(process->unit) : "-",
		mode_column(process), domain_column(process),
		process->tagged > 0 ? text_of("%08x", (unsigned int)process->cookie) : "-",
		visible(process->name),
	});
}

static void print_table(void)
{
	struct listing listing = {};
	int widths[COLUMNS] = {};

	add_row(&listing,
		(const char *[]){ "PID", "UID", "UNIT", "MODE", "DOMAIN", "TAG", "COMMAND" });
	each_process(add_process, &listing);
	for (int row = 0; row < listing.count; row++) {
		for (int i = 0; i < COLUMNS; i++) {
			int width = strlen(listing.rows[row][i]);

			widths[i] = width > widths[i] ? width : widths[i];
		}
	}
	for (int row = 0; row < listing.count; row++) {
		for (int i = 0; i < COLUMNS - 1; i++)
			printf(i < 2 ? "%*s  " : "%-*s  ", widths[i], listing.rows[row][i]);
		puts(listing.rows[row][COLUMNS - 1]);
	}
}

static void print_object(pid_t pid, const struct process *process, void *data)
{
	const char **separator = data;

	if (!listed(process))
		return;
	printf("%s\n  {\"pid\": %d, \"uid\": %u, \"name\": ", *separator, pid, process->uid);
	print_json_string(process->name);
	print_json_member("ibpb_mode", process->ibpb);
	print_json_member("bse", process->bse);
	print_domain_json(process);
	print_json_member("tag", process->tagged > 0 ? text_of("%" PRIx64, process->cookie) : "");
	putchar('}');
	*separator = ",";
}

int command_ps(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	const char *separator = "";
	bool json = false;
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option != 'j')
			bad_option(EXIT_USAGE, option, argv);
		json = true;
	}
	if (optind < argc)
		bad_usage(EXIT_USAGE, "ps takes no arguments; 'spectune status PID' shows one process");

	if (json) {
		printf("{\"format\": %d, \"processes\": [", JSON_FORMAT);
		each_process(print_object, &separator);
		puts("\n]}");
	} else {
		print_table();
	}
	return 0;
}
