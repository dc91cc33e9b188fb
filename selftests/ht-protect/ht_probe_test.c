// SPDX-License-Identifier: GPL-2.0
/*
 * Untrusted code counts on one thread while the kernel probes on the other, by
 * every way in. With protection off the same probes must see it count. PROBES in
 * the environment says how many each case takes.
 */
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "core.h"
#include "counter.h"
#include "kselftest_harness.h"
#include "text.h"
#include "util.h"

static volatile struct probe_page *page;
static int cpu, sibling, fd;
static struct text gate;
static long period;

/* Let the sibling count for a while. */
static void linger(void)
{
	uint32_t before = page->counter;

	for (int i = 0; i < 300 && page->counter == before; i++)
		__builtin_ia32_pause();
}

static void by_system_call(void *unused)
{
	for (;; linger())
		ioctl(fd, PROBE_NOW);
}

static void by_fault(void *unused)
{
	volatile char *second = (volatile char *)page + 4096;

	for (;; linger()) {
		madvise((void *)second, 4096, MADV_DONTNEED);
		(void)*second;
	}
}

static void by_worker(void *unused)
{
	for (;; linger())
		ioctl(fd, PROBE_IN_WORKER);
}

static void by_timer(void *unused)
{
	ioctl(fd, PROBE_TIMER, period);
	pause();
}

/* It spends its time at the gate, as its sibling keeps entering the kernel. */
static void by_timer_while_busy(void *unused)
{
	static uint32_t own;

	ioctl(fd, PROBE_TIMER, period);
	count_in_user_mode(&own);
}

static void count_between_system_calls(void *counter)
{
	static char buffer[1 << 16];

	for (;;) {
		for (int i = 0; i < 2000; i++)
			++*(volatile uint32_t *)counter;
		syscall(SYS_getrandom, buffer, sizeof(buffer) / 16, 0);
	}
}

static void by_vm_exit(void *unused)
{
	ioctl(fd, PROBE_VM_EXITS);
	run_guest(GUEST_EXITS, NULL);
}

static void by_fast_vm_exit(void *unused)
{
	ioctl(fd, PROBE_VM_EXITS);
	run_guest(GUEST_FAST_EXITS, NULL);
}

FIXTURE(probe) {
	char mode[8];
};

FIXTURE_VARIANT(probe) {
	enum probe_kind kind;
	void (*prober)(void *unused);
	void (*counter)(void *counter);
	const char *mode;
};

#define CASE(name, ...)							\
	FIXTURE_VARIANT_ADD(probe, name) { __VA_ARGS__ }

CASE(system_call, PROBE_SYSCALL, by_system_call, count_in_user_mode, "on");
CASE(fault, PROBE_FAULT, by_fault, count_in_user_mode, "on");
CASE(irq_on_an_idle_cpu, PROBE_IRQ_IDLE, by_timer, count_in_user_mode, "on");
CASE(irq_in_user_mode, PROBE_IRQ_OTHER, by_timer_while_busy, count_in_user_mode, "on");
CASE(irq_at_the_gate, PROBE_IRQ_WAITING, by_timer_while_busy, count_between_system_calls, "on");
CASE(softirq, PROBE_SOFTIRQ, by_timer, count_in_user_mode, "on");
CASE(kernel_thread, PROBE_KTHREAD, by_worker, count_in_user_mode, "on");
CASE(kvm_exit, PROBE_VM_EXIT, by_vm_exit, count_in_user_mode, "on");
CASE(kvm_exit_beside_a_guest, PROBE_VM_EXIT, by_vm_exit, count_in_guest, "guest");
CASE(kvm_fastpath, PROBE_VM_EXIT, by_fast_vm_exit, count_in_guest, "on");
CASE(kvm_guest_beside_an_irq, PROBE_IRQ_IDLE, by_timer, count_in_guest, "guest");

FIXTURE_SETUP(probe)
{
	NEED_CORE(&cpu, &sibling);
	snprintf(self->mode, sizeof(self->mode), "%s", tuned("ht-protect/mode"));
	if ((variant->kind == PROBE_VM_EXIT || variant->counter == count_in_guest) && !has_kvm())
		SKIP(return, "needs KVM");
	page = open_probes(cpu, &fd);
	if (!page)
		SKIP(return, "needs probe_kmod.ko");
	page->gate_start = gate.address;
	page->gate_end = gate.address + gate.size;
}

FIXTURE_TEARDOWN(probe)
{
	tune("ht-protect/mode", self->mode);
}

/* Returns all the violations, of whatever kind. */
static long run(const FIXTURE_VARIANT(probe) * const variant, long probes, bool until_violation)
{
	volatile struct probe_result *result = &page->result[variant->kind];
	pid_t counter, prober;
	long violations;

	page->counter = 0;
	counter = start(sibling, variant->counter, (void *)&page->counter);
	while (!page->counter)
		usleep(1000);
	memset((void *)page->result, 0, sizeof(page->result));
	prober = start(cpu, variant->prober, NULL);

	do {
		usleep(10000);
		violations = 0;
		for (int kind = 0; kind < PROBE_KINDS; kind++)
			violations += page->result[kind].violations;
	} while (!violations && (until_violation || result->probes < probes || result->advances < 10) &&
		 !waitpid(prober, NULL, WNOHANG | __WALL));

	ioctl(fd, PROBE_TIMER, 0L);
	stop(prober);
	stop(counter);
	return violations;
}

TEST_F_TIMEOUT(probe, sees_nothing, 600)
{
	volatile struct probe_result *result = &page->result[variant->kind];
	struct counter entries = {}, slow_entries = {};
	long probes = setting("PROBES", 1000);

	if (variant->prober == by_fast_vm_exit) {
		ASSERT_TRUE(count_tracepoint(&entries, cpu, "kvm/kvm_entry", NULL));
		ASSERT_TRUE(count_address(&slow_entries, cpu, kernel_symbol(cpu_flag("vmx") ?
			    "vmx_prepare_switch_to_guest" : "svm_prepare_switch_to_guest")));
	}

	ASSERT_EQ(0, tune("ht-protect/mode", variant->mode));
	ASSERT_TRUE(feature_active("ht_protect"));
	ASSERT_EQ(0, tag());
	ASSERT_EQ(0, run(variant, probes, false))
		TH_LOG("untrusted code ran beside the kernel");
	ASSERT_LE(probes, result->probes)
		TH_LOG("the prober died");
	TH_LOG("%llu probes, %llu of them after the sibling had run", result->probes,
	       result->advances);

	if (entries.events && counter_read(&entries) < counter_read(&slow_entries) + 10)
		SKIP(return, "KVM has no fastpath on this CPU");
}

/* The timeout fails it if the oracle is blind. */
TEST_F_TIMEOUT(probe, fires_when_off, 120)
{
	ASSERT_EQ(0, tune("ht-protect/mode", "off"));
	ASSERT_EQ(0, tag());
	EXPECT_LT(0, run(variant, 0, true));
}

int main(int argc, char **argv)
{
	period = setting("PERIOD_NS", 100000);
	gate = gate_text();
	return test_harness_run(argc, argv);
}
