// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format. */
#include <stdio.h>
#include <string.h>

#include "base/metrics.h"
#include "base/text.h"

void metric_family(const char *name, const char *type, const char *help)
{
	printf("# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

char *metric_label(const char *key, const char *value)
{
	/* One byte that is not UTF-8 would have the whole file refused. */
	const char *shown = visible(value);
	char *escaped = zeroed(strlen(shown), 2), *end = escaped;

	for (; *shown; shown++) {
		if (*shown == '"' || *shown == '\\')
			*end++ = '\\';
		*end++ = *shown;
	}
	return text_of("%s=\"%s\"", key, escaped);
}
