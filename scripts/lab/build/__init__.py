# SPDX-License-Identifier: GPL-2.0
"""Sources, configurations and builds."""
