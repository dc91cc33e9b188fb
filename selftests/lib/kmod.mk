# SPDX-License-Identifier: GPL-2.0
# The start of the Kbuild file for the tests' helper modules.
ccflags-y += $(shell grep -qw hrtimer_setup $(srctree)/include/linux/hrtimer.h && echo -DHAVE_HRTIMER_SETUP)
