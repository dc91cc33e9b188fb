// SPDX-License-Identifier: GPL-2.0
/* The results as text, KTAP or JSON. Documentation/benchmark.rst has the keys. */
#include <glob.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/json.h"
#include "bench.h"
#include "kselftest.h"
#include "util.h"

/* Other tasks and timer ticks add a few events to a row. */
#define TOLERANCE	0.05

#define for_each_row(table, row) \
	for (struct row *row = (table)->rows; row < (table)->rows + (table)->length; row++)
#define for_each_event(table, i) \
	for (int i = 0; i < MAX_EVENTS && (table)->events[i]; i++)

bool row_passes(const struct row *row)
{
	for (int i = 0; i < MAX_EVENTS; i++) {
		if (fabs(row->events[i] - row->expected[i]) > TOLERANCE)
			return false;
	}
	return !row->broken;
}

static void print_cell(double value, int width, int decimals)
{
	if (isnan(value))
		printf("  %*s", width, "-");
	else
		printf("  %*.*f", width, decimals, value);
}

static void print_differences(const struct table *table, const char *prefix)
{
	const struct row *baseline = NULL;

	for_each_row(table, row) {
		struct interval ns = row->difference;

		if (isnan(ns.median))
			continue;
		if (row->baseline != baseline)
			printf("%s\n%sagainst '%s', with a %d%% interval:\n", prefix, prefix,
			       row->baseline->name, CONFIDENCE);
		baseline = row->baseline;

		printf("%s  %-38s  ", prefix, row->name);
		if (isnan(ns.low))
			printf("needs %d samples\n", FEWEST_VALUES);
		else if (difference_seen(ns))
			printf("%+.3f us (%+.3f to %+.3f)\n", ns.median / 1000, ns.low / 1000,
			       ns.high / 1000);
		else
			printf("no difference seen (%+.3f to %+.3f us)\n", ns.low / 1000,
			       ns.high / 1000);
	}
}

static void print_table(const struct table *table, bool emulated, const char *prefix)
{
	const char *time = emulated ? "emulated us" : "median us";
	bool instructions = false, times = false;
	char title[64];

	for_each_row(table, row) {
		instructions |= !isnan(row->instructions);
		times |= !isnan(row->median_ns);
	}

	snprintf(title, sizeof(title), "%s, per %s", table->feature, table->operation);
	printf("%s\n%s%-40s", prefix, prefix, title);
	for_each_event(table, i)
		printf("  %8s", table->events[i]);
	if (instructions)
		printf("  instructions");
	if (times)
		printf("  %11s  %7s", time, "IQR");
	putchar('\n');

	for_each_row(table, row) {
		printf("%s%-40s", prefix, row->name);
		if (row->skip[0]) {
			printf("  skipped: %s\n", row->skip);
			continue;
		}
		for_each_event(table, i)
			print_cell(row->events[i], MAX(8, strlen(table->events[i])), 2);
		if (instructions)
			print_cell(row->instructions, 12, 0);
		if (times) {
			print_cell(row->median_ns / 1000, 11, 2);
			print_cell((row->q3_ns - row->q1_ns) / 1000, 7, 2);
		}
		puts(row_passes(row) ? "" : "  FAILED");
	}
	print_differences(table, prefix);
}

void print_text(const struct machine *machine, struct table **tables, const char *prefix)
{
	printf("%sLinux %s on %s (%s)\n", prefix, machine->kernel, machine->cpu, machine->platform);
	if (machine->emulated)
		printf("%sEmulated: the counts are real, but %s nothing of hardware.\n", prefix,
		       untimed ? "times would say" : "the times say");
	if (geteuid())
		printf("%sCounting events needs root.\n", prefix);
	for (; *tables; tables++)
		print_table(*tables, machine->emulated, prefix);
}

static bool uncounted(const struct row *row)
{
	for (int i = 0; i < MAX_EVENTS; i++) {
		if (!isnan(row->expected[i]) && isnan(row->events[i]))
			return true;
	}
	return false;
}

void print_ktap(const struct machine *machine, struct table **tables)
{
	struct table **table;
	int plan = 0;

	for (table = tables; *table; table++)
		plan += (*table)->length;
	ksft_print_header();
	ksft_set_plan(plan);
	print_text(machine, tables, "# ");
	for (table = tables; *table; table++) {
		for_each_row(*table, row) {
			const char *skip = row->skip[0] ? row->skip :
					   uncounted(row) ? "cannot count events" : NULL;
			char name[96];

			snprintf(name, sizeof(name), "%s: %s", (*table)->feature, row->name);
			ksft_test_result_code(!row_passes(row) ? KSFT_FAIL :
					      skip ? KSFT_SKIP : KSFT_PASS, name,
					      skip && row_passes(row) ? "%s" : NULL, skip);
		}
	}
	ksft_print_cnts();
}

static void print_vulnerabilities(void)
{
	glob_t files = {};

	glob(VULNERABILITIES "*", 0, NULL, &files);
	json_object("vulnerabilities", JSON_INLINE);
	for (size_t i = 0; i < files.gl_pathc; i++)
		json_string(files.gl_pathv[i] + strlen(VULNERABILITIES),
			    slurp("%s", files.gl_pathv[i]));
	json_close();
	globfree(&files);
}

void print_json(const struct machine *machine, struct table **tables)
{
	json_begin();
	json_string("cpu", machine->cpu);
	json_string("kernel", machine->kernel);
	json_string("platform", machine->platform);
	json_string("microcode", machine->microcode);
	print_vulnerabilities();
	json_bool("emulated", machine->emulated);
	json_array("rows", JSON_LINES);
	for (; *tables; tables++) {
		for_each_row(*tables, row) {
			json_object(NULL, JSON_INLINE);
			json_string("feature", (*tables)->feature);
			json_string("name", row->name);
			json_string("operation", (*tables)->operation);
			json_string("result", !row_passes(row) ? "fail" :
					      row->skip[0] ? "skip" : "pass");
			json_string("skip_reason", row->skip);
			json_real("instructions", row->instructions, 3);
			json_real("median_ns", row->median_ns, 3);
			json_string("baseline", row->baseline && !untimed ? row->baseline->name : "");
			json_real("difference_ns", row->difference.median, 3);
			json_real("difference_low_ns", row->difference.low, 3);
			json_real("difference_high_ns", row->difference.high, 3);
			json_real("q1_ns", row->q1_ns, 3);
			json_real("q3_ns", row->q3_ns, 3);
			json_object("events", JSON_INLINE);
			for_each_event(*tables, i)
				json_real((*tables)->events[i], row->events[i], 3);
			json_close();
			json_close();
		}
	}
	json_end();
}
