// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/ht_protect.h>
#include <linux/string.h>

#include <trace/events/ht_protect.h>

#include "spectune.h"

enum { KICKS, KICK_NS, WAITS, WAIT_NS, LONGEST_WAIT_NS, TIMEOUTS };

static DEFINE_PER_CPU(struct spectune_counts, counts);

static ssize_t mode_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	static const char * const names[] = {
		[HT_PROTECT_OFF] = "off",
		[HT_PROTECT_GUEST] = "guest",
		[HT_PROTECT_ON] = "on",
	};

	return sysfs_emit(buf, "%s\n", names[ht_protect_get_mode()]);
}

static ssize_t mode_store(struct kobject *kobj, struct kobj_attribute *attr,
			  const char *buf, size_t count)
{
	int on = spectune_parse_switch(buf);

	if (sysfs_streq(buf, "guest"))
		return ht_protect_set_mode(HT_PROTECT_GUEST) ?: count;

	return on < 0 ? on : ht_protect_set_mode(on ? HT_PROTECT_ON : HT_PROTECT_OFF) ?: count;
}

static struct kobj_attribute mode = __ATTR_RW(mode);
static struct attribute *tunables[] = { &mode.attr, NULL };

static void count_kick(void *unused, unsigned int ipis, u64 ns)
{
	this_cpu_add(counts.value[KICKS], ipis);
	this_cpu_add(counts.value[KICK_NS], ns);
}

static void count_wait(void *unused, u64 ns, bool timeout)
{
	this_cpu_inc(counts.value[WAITS]);
	this_cpu_add(counts.value[WAIT_NS], ns);
	if (timeout)
		this_cpu_inc(counts.value[TIMEOUTS]);
	if (ns > this_cpu_read(counts.value[LONGEST_WAIT_NS]))
		this_cpu_write(counts.value[LONGEST_WAIT_NS], ns);
}

static int attach(void)
{
	int err = register_trace_ht_protect_kick(count_kick, NULL);

	if (err)
		return err;

	err = register_trace_ht_protect_wait(count_wait, NULL);
	if (err)
		unregister_trace_ht_protect_kick(count_kick, NULL);
	return err;
}

static void detach(void)
{
	unregister_trace_ht_protect_kick(count_kick, NULL);
	unregister_trace_ht_protect_wait(count_wait, NULL);
}

const struct spectune_feature spectune_ht_protect = {
	.status = ht_protect_status,
	.tunables = tunables,
	.maxima = BIT(LONGEST_WAIT_NS),
	.counters = {
		[KICKS] = "kicks",
		[KICK_NS] = "kick_ns",
		[WAITS] = "waits",
		[WAIT_NS] = "wait_ns",
		[LONGEST_WAIT_NS] = "longest_wait_ns",
		[TIMEOUTS] = "timeouts",
	},
	.counts = &counts,
	.attach = attach,
	.detach = detach,
};
