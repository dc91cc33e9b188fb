/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_METRICS_H
#define BASE_METRICS_H

/* The HELP and TYPE lines, which come once, before all the samples of @name. */
void metric_family(const char *name, const char *type, const char *help);
/* key="value", for between a sample's braces. @value is any bytes. */
char *metric_label(const char *key, const char *value);

#endif
