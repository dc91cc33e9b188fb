// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/json.h"
#include "base/metrics.h"
#include "base/table.h"
#include "base/text.h"
#include "base/usage.h"
#include "system/features.h"
#include "verbs/verbs.h"

#define MAX_COUNTERS 128

struct counter {
	const char *feature, *name;
	unsigned long long value;
	double rate;
};

static struct counter counters[MAX_COUNTERS];
static int length;

#define for_each_counter(c) for (struct counter *c = counters; c < counters + length; c++)

/* The others only ever grow, and so have a rate. */
static bool is_gauge(const struct counter *counter)
{
	return !strncmp(counter->name, "longest_", 8);
}

static void find_counters(void)
{
	struct dirent **entries;
	char path[64];

	for (int i = 0; i < FEATURES; i++) {
		snprintf(path, sizeof(path), MODULE_DIR "/%s/stats", features[i].name);
		for (int n = scandir(path, &entries, NULL, alphasort), j = 0; j < n; j++) {
			if (entries[j]->d_name[0] != '.' && length < MAX_COUNTERS)
				counters[length++] = (struct counter){ features[i].name,
								       entries[j]->d_name };
		}
	}
}

static unsigned long long read_counter(const struct counter *counter)
{
	char line[32];

	if (read_line(line, sizeof(line), MODULE_DIR "/%s/stats/%s", counter->feature,
		      counter->name))
		return strtoull(line, NULL, 10);
	if (errno == EACCES)
		errx(1, "only root may read the counters");
	err(1, "cannot read %s/%s", counter->feature, counter->name);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void measure_rates(double seconds)
{
	struct timespec pause = { seconds, (seconds - (long)seconds) * 1e9 };
	double start = now();

	while (nanosleep(&pause, &pause) && errno == EINTR)
		;
	seconds = now() - start;
	for_each_counter(counter) {
		unsigned long long value = read_counter(counter);

		if (value < counter->value)
			errx(1, "the module was reloaded during the interval");
		counter->rate = (value - counter->value) / seconds;
		counter->value = value;
	}
}

static void print_text(bool rates)
{
	const struct column columns[] = {
		{ "FEATURE", ALIGN_LEFT, 11 }, { "COUNTER", ALIGN_LEFT, 21 },
		{ "VALUE", ALIGN_RIGHT, 16 }, { rates ? "PER SECOND" : NULL, ALIGN_RIGHT, 15 }, {}
	};
	struct table table = { columns };

	for_each_counter(counter)
		table_row(&table, counter->feature, counter->name, text_of("%llu", counter->value),
			  is_gauge(counter) ? "" : text_of("%.1f", counter->rate));
	table_print(&table);
}

static void print_json(bool enabled, bool rates)
{
	json_begin();
	json_bool("enabled", enabled);
	json_array("counters", JSON_LINES);
	for_each_counter(counter) {
		json_object(NULL, JSON_INLINE);
		json_string("feature", counter->feature);
		json_string("name", counter->name);
		json_number("value", counter->value);
		json_real("per_second", rates && !is_gauge(counter) ? counter->rate : NAN, 3);
		json_close();
	}
	json_end();
}

static void print_metric(const struct counter *counter)
{
	int size = strlen(counter->name);
	bool time = size > 3 && !strcmp(counter->name + size - 3, "_ns");
	char name[128];

	snprintf(name, sizeof(name), "spectune_%s_%.*s%s%s", counter->feature, size - 3 * time,
		 counter->name, time ? "_seconds" : "", is_gauge(counter) ? "" : "_total");
	for (char *dash; (dash = strchr(name, '-')); )
		*dash = '_';

	metric_family(name, is_gauge(counter) ? "gauge" : "counter",
		      text_of(MODULE_DIR "/%s/stats/%s", counter->feature, counter->name));
	if (time)
		printf("%s %.9f\n", name, counter->value / 1e9);
	else
		printf("%s %llu\n", name, counter->value);
}

static void print_prometheus(bool enabled)
{
	struct status status;

	metric_family("spectune_module_loaded", "gauge", "Whether the module is loaded.");
	printf("spectune_module_loaded %d\n", module_loaded());
	metric_family("spectune_stats_enabled", "gauge", "Whether the counters are counting.");
	printf("spectune_stats_enabled %d\n", enabled);
	metric_family("spectune_active", "gauge", "Whether a feature is active.");
	for (int i = 0; i < FEATURES; i++) {
		feature_status(i, &status);
		printf("spectune_active{%s} %d\n", metric_label("feature", features[i].name),
		       !strcmp(status.state, "active"));
	}
	for_each_counter(counter)
		print_metric(counter);
}

int command_stats(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "prometheus", no_argument, NULL, 'p' },
		{ "interval", required_argument, NULL, 'i' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool json = false, prometheus = false, enabled;
	double interval = 0;
	char line[8], *end;
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'j') {
			json = true;
		} else if (option == 'p') {
			prometheus = true;
		} else if (option == 'i') {
			interval = strtod(optarg, &end);
			if (*end || !(interval > 0 && interval < 1e6))
				bad_usage(EXIT_USAGE, "'%s' is not a number of seconds", optarg);
		} else {
			bad_option(EXIT_USAGE, option, argv);
		}
	}
	if (optind < argc)
		bad_usage(EXIT_USAGE, "unexpected argument '%s'", argv[optind]);
	if (prometheus && (json || interval))
		bad_usage(EXIT_USAGE, "--prometheus goes with neither --json nor --interval");

	/* A collector keeps its last file if this fails, and that file would go stale. */
	if (!prometheus)
		need_module();
	read_line(line, sizeof(line), MODULE_DIR "/stats_enabled");
	enabled = line[0] == '1';
	find_counters();
	for_each_counter(counter)
		counter->value = read_counter(counter);
	if (!enabled && !prometheus)
		warnx("the counters are stopped; 'spectune set stats on' starts them");
	if (interval)
		measure_rates(interval);

	if (prometheus)
		print_prometheus(enabled);
	else if (json)
		print_json(enabled, interval);
	else
		print_text(interval);
	return 0;
}
