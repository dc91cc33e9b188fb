# SPDX-License-Identifier: GPL-2.0

# What the user typed reaches the scripts as text, through the environment.
# Neither make nor a shell expands it.
ARCH ?= x86_64
override KDIR := $(value KDIR)
override FEATURES := $(value FEATURES)
override O := $(value O)
override ARCH := $(value ARCH)
override ONLY := $(value ONLY)
export KDIR FEATURES O ARCH ONLY
MAKEOVERRIDES :=

.PHONY: help run bench test lint mutants setup check apply revert config \
	edit refresh selftests

help:
	@sed -n 's/^## \{0,1\}//p' Makefile

## Try it, in an emulator:
##   make run                        set up, patch, build, boot, print the benchmark
##   make test [ONLY=pattern]        lint, KUnit and every scenario
##   make bench                      the benchmark on stock, switched off, and on
##   make setup                      only install what these need
run:
	@scripts/setup build "$$ARCH"
	@scripts/vm --arch "$$ARCH" -- spectune-bench

test: setup
	@scripts/test "$$ONLY"

setup:
	@scripts/setup build x86_64 test

##
## Your own Linux 6.12 tree:
##   make check|apply|revert KDIR=path [FEATURES="ibpb pti"]
##   make config KDIR=path [O=dir]   merge Kconfig.snippet into its .config
##   make selftests KDIR=path        static tests and benchmark, in build/selftests
check apply revert:
	@scripts/queue -- $@ "$$KDIR" "$$FEATURES"

config:
	@scripts/config -- "$$KDIR" "$$O"

##
## Change the patches:
##   make edit                       the series as commits in a git work tree
##   make refresh                    write those commits back to patches/
edit:
	@scripts/setup build edit
	@scripts/worktree edit

refresh:
	@scripts/worktree refresh
