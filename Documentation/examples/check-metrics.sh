#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
cd "${1:-/var/lib/prometheus/node-exporter}" || exit
timeout 120 spectune check --prometheus >spectune-check.tmp
mv spectune-check.tmp spectune-check.prom || rm -f spectune-check.prom
