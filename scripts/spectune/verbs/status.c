// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/usage.h"
#include "system/features.h"
#include "verbs/describe.h"
#include "verbs/verbs.h"

#define REASON_COLUMN	27

static void print_table(void)
{
	struct status status;

	printf("%-12s %-13s %s\n", "FEATURE", "STATE", "REASON");
	for (int i = 0; i < FEATURES; i++) {
		feature_status(i, &status);
		printf("%-12s %-13s ", features[i].name, status.state);
		print_wrapped(status.reason, REASON_COLUMN);
	}
}

static void print_json(void)
{
	struct status status;

	printf("{\"format\": %d, \"module_loaded\": %s, \"features\": {", JSON_FORMAT,
	       module_loaded() ? "true" : "false");
	for (int i = 0; i < FEATURES; i++) {
		feature_status(i, &status);
		printf("%s\n  \"%s\": {\"state\": ", i ? "," : "", features[i].name);
		print_json_string(status.state);
		printf(", \"reason\": ");
		print_json_string(status.reason);
		putchar('}');
	}
	puts("\n}}");
}

int command_status(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool json = false;
	int option, pid;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option != 'j')
			bad_option(EXIT_USAGE, option, argv);
		json = true;
	}
	if (optind == argc) {
		(json ? print_json : print_table)();
		return 0;
	}

	pid = parse_number(argv[optind]);
	if (!pid)
		bad_usage(EXIT_USAGE, "'%s' is not a PID", argv[optind]);
	if (optind + 1 < argc)
		bad_usage(EXIT_USAGE, "status takes one PID");
	describe_process(pid, json);
	return 0;
}
