# SPDX-License-Identifier: GPL-2.0
# Upstream's tests of the code that we patch, built from the kernel tree.

UPSTREAM_BOTH := sigreturn syscall_nt ptrace_syscall sigaltstack \
		 single_step_syscall mov_ss_trap ldt_gdt
UPSTREAM_64 := $(UPSTREAM_BOTH) sysret_rip fsgsbase corrupt_xstate_header \
	       test_shadow_stack
PROGRAMS += $(UPSTREAM_64:%=upstream_%_64) $(UPSTREAM_BOTH:%=upstream_%_32) \
	    upstream_cs_prctl

upstream = mkdir -p $(@D) && $(1) -O2 -w -std=gnu99 -D_GNU_SOURCE= \
	   -DCAN_BUILD_32 -DCAN_BUILD_64 -I$(KSELFTEST) $(LDFLAGS) -o $@ $^ -lm

$(OUTPUT)/upstream_%_64: $(KSELFTEST)/x86/%.c
	$(call upstream,$(CC))

$(OUTPUT)/upstream_%_32: $(KSELFTEST)/x86/%.c
	$(call upstream,$(CC32))

$(OUTPUT)/upstream_cs_prctl: $(KSELFTEST)/sched/cs_prctl_test.c
	$(call upstream,$(CC))

$(OUTPUT)/upstream_ptrace_syscall_32: $(KSELFTEST)/x86/raw_syscall_helper_32.S
$(OUTPUT)/upstream_sysret_rip_64: $(wildcard $(KSELFTEST)/x86/clang_helpers_64.S)
