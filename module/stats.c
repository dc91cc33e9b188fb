// SPDX-License-Identifier: GPL-2.0
/*
 * The counters. They are probes on the features' tracepoints, so while they are
 * off the kernel pays only for those tracepoints' patched-out branches.
 */
#include <linux/cleanup.h>
#include <linux/minmax.h>
#include <linux/mutex.h>
#include <linux/tracepoint.h>

#include "spectune.h"

static DEFINE_MUTEX(stats_mutex);
static bool stats_on;
/* The folders that have counters. It is complete before stats_enabled exists. */
static LIST_HEAD(stats_folders);

static ssize_t counter_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	struct spectune_counter *counter = container_of(attr, struct spectune_counter, attr);
	const struct spectune_feature *feature = counter->feature;
	u64 total = 0;
	int cpu;

	for_each_possible_cpu(cpu) {
		u64 value = READ_ONCE(per_cpu_ptr(feature->counts, cpu)->value[counter->index]);

		total = feature->maxima & BIT(counter->index) ? max(total, value) : total + value;
	}
	return sysfs_emit(buf, "%llu\n", total);
}

int spectune_add_stats(struct spectune_folder *folder)
{
	const struct attribute_group group = { .name = "stats", .attrs = folder->counter_attrs };

	for (int i = 0; i < SPECTUNE_MAX_COUNTERS && folder->feature->counters[i]; i++) {
		struct spectune_counter *counter = &folder->counters[i];

		/* Root only: they show what other users are doing. */
		*counter = (struct spectune_counter){
			.attr = __ATTR(counter, 0400, counter_show, NULL),
			.feature = folder->feature,
			.index = i,
		};
		counter->attr.attr.name = folder->feature->counters[i];
		folder->counter_attrs[i] = &counter->attr.attr;
	}
	list_add_tail(&folder->stats_node, &stats_folders);
	return sysfs_create_group(folder->kobj, &group);
}

static void stats_stop(void)
{
	struct spectune_folder *folder;

	list_for_each_entry(folder, &stats_folders, stats_node) {
		if (folder->counting)
			folder->feature->detach();
		folder->counting = false;
	}
	tracepoint_synchronize_unregister();
	WRITE_ONCE(stats_on, false);
}

static int stats_start(void)
{
	struct spectune_folder *folder;

	if (!IS_ENABLED(CONFIG_TRACEPOINTS))
		return -EOPNOTSUPP;

	list_for_each_entry(folder, &stats_folders, stats_node) {
		int err = folder->counting ? 0 : folder->feature->attach();

		if (err) {
			stats_stop();
			return err;
		}
		folder->counting = true;
	}
	WRITE_ONCE(stats_on, true);
	return 0;
}

void spectune_stop_stats(void)
{
	guard(mutex)(&stats_mutex);
	stats_stop();
}

static ssize_t stats_enabled_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(stats_on));
}

static ssize_t stats_enabled_store(struct kobject *kobj, struct kobj_attribute *attr,
				   const char *buf, size_t count)
{
	int on = spectune_parse_switch(buf);

	if (on < 0)
		return on;

	guard(mutex)(&stats_mutex);
	if (on)
		return stats_start() ?: count;

	stats_stop();
	return count;
}

struct kobj_attribute spectune_stats_enabled = __ATTR_RW(stats_enabled);
