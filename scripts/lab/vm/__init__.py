# SPDX-License-Identifier: GPL-2.0
"""Machines and guests."""
