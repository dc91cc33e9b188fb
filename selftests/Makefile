# SPDX-License-Identifier: GPL-2.0
# Static selftests and benchmark. They need only kselftest's headers from KDIR.
#
# FOLDER/*_test.c and FOLDER/*_test.sh are tests. Other C files are shared
# between them, apart from kernel modules (*_kmod.c).

OUTPUT ?= ../build/selftests
ARCH ?= x86_64
CC := $(CROSS_COMPILE)gcc
KSELFTEST := $(KDIR)/tools/testing/selftests

FOLDERS_x86_64 := ibpb
FOLDERS := lib bench $(FOLDERS_$(ARCH))
in = $(wildcard $(addsuffix /$(1),$(FOLDERS)))

CFLAGS := -O2 -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare \
	  -Wno-missing-field-initializers -Werror -D_GNU_SOURCE -pthread \
	  -Ilib -I../include -isystem $(KSELFTEST)
LDFLAGS := -static -s -pthread

object = $(patsubst %.c,$(OUTPUT)/obj/%.o,$(1))
TESTS := $(call in,*_test.c)
BENCH := $(wildcard bench/*.c) $(call in,bench.c)
SHARED := $(filter-out $(TESTS) $(BENCH) %_kmod.c,$(call in,*.c))
SCRIPTS := $(call in,*.sh) $(KSELFTEST)/kselftest/ktap_helpers.sh
PROGRAMS := $(notdir $(TESTS:.c=) $(SCRIPTS)) spectune-bench

all: $(addprefix $(OUTPUT)/,$(PROGRAMS))

list:
	@echo $(PROGRAMS)

$(OUTPUT)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -MMD -MP -c -o $@ $<

$(OUTPUT)/obj/shared.a: $(call object,$(SHARED))
	rm -f $@ && $(CROSS_COMPILE)ar rcs $@ $^

$(OUTPUT)/spectune-bench: $(call object,$(BENCH)) $(OUTPUT)/obj/shared.a
	$(CC) $(LDFLAGS) -o $@ $^

define test_rule
$(OUTPUT)/$(notdir $(1:.c=)): $(call object,$(1)) $(OUTPUT)/obj/shared.a
	$$(CC) $$(LDFLAGS) -o $$@ $$^
endef
$(foreach test,$(TESTS),$(eval $(call test_rule,$(test))))

define script_rule
$(OUTPUT)/$(notdir $(1)): $(1)
	install -D $$< $$@
endef
$(foreach script,$(SCRIPTS),$(eval $(call script_rule,$(script))))

-include $(wildcard $(OUTPUT)/obj/*/*.d)

.PHONY: all list
.DELETE_ON_ERROR:
