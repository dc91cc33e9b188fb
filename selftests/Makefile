# SPDX-License-Identifier: GPL-2.0
# Static selftests and benchmark. KDIR gives kselftest's headers and the
# upstream tests; it need not be configured.
#
# *_test.c and *_tool.c are programs, *_kmod.c are kernel modules, and *bench.c
# are parts of the benchmark. The other C files are shared among the programs.

OUTPUT ?= ../build/selftests
ARCH ?= x86_64
CC := $(CROSS_COMPILE)gcc
# Without it, the 32-bit programs are left out.
CC32 ?= $(shell command -v i686-linux-gnu-gcc)
KSELFTEST := $(KDIR)/tools/testing/selftests

FOLDERS_x86_64 := ibpb pti sigreturn ht-protect upstream
FOLDERS_arm64 := bse
FOLDERS := lib bench module $(FOLDERS_$(ARCH))
in = $(wildcard $(addsuffix /$(1),$(FOLDERS)))

CFLAGS := -O2 -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare \
	  -Wno-missing-field-initializers -Werror -D_GNU_SOURCE -pthread \
	  -Ilib -I../include -isystem $(KSELFTEST)
LDFLAGS := -static -s -pthread

object = $(patsubst %,$(OUTPUT)/obj/%.o,$(basename $(1)))
MAINS := $(call in,*_test.c) $(call in,*_tool.c)
BENCH := $(wildcard bench/*.c) $(call in,*bench.c)
SHARED := $(filter-out $(MAINS) $(BENCH) %_kmod.c,$(call in,*.c)) $(call in,*.S)
SCRIPTS := $(call in,*.sh) $(KSELFTEST)/kselftest/ktap_helpers.sh
EXAMPLES := ../Documentation/examples
PROGRAMS := spectune spectune-bench

ifeq ($(ARCH),x86_64)
SCRIPTS += $(wildcard $(EXAMPLES)/*.service $(EXAMPLES)/*.sh)
PROGRAMS += sandbox_example sigreturn_storm_test32 pti_compat_tool32
include upstream/upstream.mk
else
PROGRAMS += firmware.elf
endif
PROGRAMS += $(notdir $(MAINS:.c=) $(SCRIPTS))

ifeq ($(CC32),)
PROGRAMS := $(filter-out %32,$(PROGRAMS))
endif

.DEFAULT_GOAL := all
all: $(addprefix $(OUTPUT)/,$(PROGRAMS))

list:
	@echo $(PROGRAMS)

$(OUTPUT)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -MMD -MP -c -o $@ $<

$(OUTPUT)/obj/%.o: %.S Makefile
	@mkdir -p $(@D)
	$(CC) -c -o $@ $<

$(OUTPUT)/obj/shared.a: $(call object,$(SHARED))
	rm -f $@ && $(CROSS_COMPILE)ar rcs $@ $^

$(OUTPUT)/spectune-bench: $(call object,$(BENCH)) $(OUTPUT)/obj/shared.a
	$(CC) $(LDFLAGS) -o $@ $^

define main_rule
$(OUTPUT)/$(notdir $(1:.c=)): $(call object,$(1)) $(OUTPUT)/obj/shared.a
	$$(CC) $$(LDFLAGS) -o $$@ $$^
endef
$(foreach main,$(MAINS),$(eval $(call main_rule,$(main))))

define script_rule
$(OUTPUT)/$(notdir $(1)): $(1)
	install -D $$< $$@
endef
$(foreach script,$(SCRIPTS),$(eval $(call script_rule,$(script))))

# Programs that are built in one step.
build = mkdir -p $(@D) && $(1) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c %.S,$^)

$(OUTPUT)/spectune: $(wildcard ../scripts/spectune/*.[ch]) ../VERSION
	$(call build,$(CC) -DVERSION='"$(file < ../VERSION)"')

$(OUTPUT)/sandbox_example: $(EXAMPLES)/sandbox.c
	$(call build,$(CC))

$(OUTPUT)/sigreturn_storm_test32: sigreturn/sigreturn_storm_test.c lib/util.c
	$(call build,$(CC32) -msse2)

$(OUTPUT)/pti_compat_tool32: pti/compat32/madvise.c
	$(call build,$(CC32))

$(OUTPUT)/firmware.elf: $(wildcard bse/firmware/*)
	mkdir -p $(@D) && $(CC) -O2 -Wall -Werror -ffreestanding -nostdlib -static \
		-fno-pie -no-pie -mgeneral-regs-only -mstrict-align \
		-fno-stack-protector -Wl,-Ttext=0x5f000000,--build-id=none,-N \
		-Wl,--no-warn-rwx-segments -o $@ $(filter %.c %.S,$^)

-include $(wildcard $(OUTPUT)/obj/*/*.d)

.PHONY: all list
.DELETE_ON_ERROR:
