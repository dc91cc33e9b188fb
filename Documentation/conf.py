# SPDX-License-Identifier: GPL-2.0
from pathlib import Path

project = "spectune"
release = (Path(__file__).parent / "../VERSION").read_text().strip()
html_show_copyright = False
highlight_language = "none"
