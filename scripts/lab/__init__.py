# SPDX-License-Identifier: GPL-2.0
"""Host side of spectune: the patch queue, kernel builds and emulators."""
