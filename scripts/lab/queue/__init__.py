# SPDX-License-Identifier: GPL-2.0
"""The patch queue. It needs no cache, no compiler and no emulator."""
