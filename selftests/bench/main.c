// SPDX-License-Identifier: GPL-2.0
/* What each mitigation does and costs, on a patched kernel or a stock one. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"
#include "settings.h"
#include "text.h"

#define MAX_TABLES 16

static struct table *known[MAX_TABLES + 1];
struct machine machine;

void add_table(struct table *table)
{
	struct table **slot = known;

	while (*slot)
		slot++;
	*slot = table;
}

static void __attribute__((noreturn)) usage(FILE *to, int status)
{
	fputs("usage: spectune-bench [--text | --ktap | --json] [--samples N] [--only ROWS]", to);
	fputs(" [--times | --no-times] [--instructions] [FEATURE]...\n", to);
	fputs("features:", to);
	for (struct table **table = known; *table; table++)
		fprintf(to, " %s", (*table)->feature);
	fputs("\n", to);
	exit(status);
}

/* As the first name, "default" stands for the tables that run if none is named. */
static void choose(struct table **chosen, char **names)
{
	if (!*names || !strcmp(*names, "default")) {
		for (struct table **table = known, **slot = chosen; *table; table++) {
			if (!(*table)->on_request)
				*slot++ = *table;
		}
		names += !!*names;
	}
	for (; *names; names++) {
		struct table **table = known, **slot = chosen;

		while (*table && strcmp((*table)->feature, *names))
			table++;
		if (!*table) {
			warnx("unknown feature '%s'", *names);
			usage(stderr, 2);
		}
		while (*slot && *slot != *table)
			slot++;
		*slot = *table;
	}
}

int main(int argc, char **argv)
{
	static int times = -1;
	static const struct option options[] = {
		{ "text", no_argument, NULL, 't' },
		{ "ktap", no_argument, NULL, 'k' },
		{ "json", no_argument, NULL, 'j' },
		{ "samples", required_argument, NULL, 's' },
		{ "instructions", no_argument, NULL, 'i' },
		{ "times", no_argument, &times, true },
		{ "no-times", no_argument, &times, false },
		{ "only", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct table *tables[MAX_TABLES + 1] = {};
	int option, format = 't';
	bool passed = true;
	char *end;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h' || option == '?')
			usage(option == 'h' ? stdout : stderr, option == 'h' ? 0 : 2);
		if (!option)
			continue;
		if (option == 'i') {
			times = false;
			forgo_text = true;
			continue;
		}
		if (option == 'o') {
			only_rows = optarg;
			continue;
		}
		if (option != 's') {
			format = option;
			continue;
		}
		samples = strtol(optarg, &end, 10);
		if (*end || samples < 1 || samples > 10000)
			errx(2, "--samples takes a number from 1 to 10000");
	}
	choose(tables, argv + optind);

	for (struct table **table = tables; *table; table++) {
		if ((*table)->tunes) {
			keep_settings();
			break;
		}
	}

	identify(&machine);
	/* JSON says that it is emulated, and the programs that read it expect times. */
	untimed = times < 0 ? machine.emulated && format != 'j' : !times;
	for (struct table **table = tables; *table; table++) {
		run_table(*table);
		for (int i = 0; i < (*table)->length; i++)
			passed &= row_passes(&(*table)->rows[i]);
	}

	if (format == 'j')
		print_json(&machine, tables);
	else if (format == 'k')
		print_ktap(&machine, tables);
	else
		print_text(&machine, tables, "");
	if (fflush(stdout))
		err(1, "writing the results");
	return !passed;
}
