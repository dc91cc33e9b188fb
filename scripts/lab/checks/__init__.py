# SPDX-License-Identifier: GPL-2.0
"""What the test, benchmark and matrix targets check."""
