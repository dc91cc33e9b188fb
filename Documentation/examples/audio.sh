#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Start an audio server that others cannot steer, at half the usual barriers.
exec spectune run --protect --fallback -- "${AUDIO_SERVER:-pipewire}" "$@"
