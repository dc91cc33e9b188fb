# SPDX-License-Identifier: GPL-2.0
"""The host side of spectune, in four rooms. Each uses only those before it.

queue   reads the series, and puts it into a tree
build   fetches sources, and builds kernels, modules and programs
vm      boots them on an emulated machine, and judges the boot
checks  lint, mutants, budgets and the suites
"""
