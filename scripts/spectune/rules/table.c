// SPDX-License-Identifier: GPL-2.0
/* The kernel's table of rules. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "rules/pattern.h"
#include "rules/table.h"

static char *line_for(const struct rule *rule, const char *pattern, bool offered)
{
	struct policy policy = offered ? rule_offer(rule, pattern).given :
					 rule_policy(rule, pattern);
	char *doubled = zeroed(strlen(pattern), 2), *end = doubled;

	for (; *pattern; pattern++) {
		if (*pattern == '\\')
			*end++ = '\\';
		*end++ = *pattern;
	}
	return policy_empty(&policy) ? "" : text_of("%s %s\n", doubled, kernel_words(&policy));
}

char *table_lines(const struct rule *rule, bool offered)
{
	char *line = line_for(rule, rule->pattern, offered);

	/* The slices among its matches need other words. */
	if (rule->policy.tag && is_for_any_type(rule->pattern))
		return text_of("%s%s", line_for(rule, text_of("%s.slice", rule->pattern), offered),
			       line);
	return line;
}

static int by_precedence(const void *first, const void *second)
{
	const struct rule *a = *(const struct rule * const *)first;
	const struct rule *b = *(const struct rule * const *)second;

	/* Two rules for one unit add up, so the one that has a domain must decide. */
	return specificity(b->pattern) - specificity(a->pattern) ?:
	       strcmp(a->pattern, b->pattern) ?:
	       rule_policy(b, b->pattern).domain - rule_policy(a, a->pattern).domain ?:
	       strcmp(table_lines(a, false), table_lines(b, false)) ?: a - b;
}

const struct rule **table_order(const struct rules *rules)
{
	const struct rule **order = zeroed(rules->count, sizeof(*order));

	for (int i = 0; i < rules->count; i++)
		order[i] = &rules->list[i];
	qsort(order, rules->count, sizeof(*order), by_precedence);
	return order;
}

char *table_for(const struct rules *rules)
{
	char *table;
	size_t size;
	FILE *stream = open_memstream(&table, &size);

	if (!stream)
		err(1, NULL);
	for (const struct rule **rule = table_order(rules); *rule; rule++)
		fputs(table_lines(*rule, true), stream);
	if (fputs(TABLE_END, stream) < 0 || fclose(stream))
		err(1, NULL);
	return table;
}

char *loaded_table(void)
{
	FILE *file = fopen(KERNEL_RULES, "re");
	char *table = NULL;
	size_t size;

	if (!file)
		return NULL;
	if (getdelim(&table, &size, '\0', file) < 0)
		table = NULL;
	fclose(file);
	return table;
}

bool table_has(const char *table, const struct rule *rule)
{
	const char *lines = table_lines(rule, true);
	char *line;

	while ((line = next_line(&lines))) {
		const char *whole = text_of("\n%s\n", line);

		if (strncmp(table, whole + 1, strlen(whole + 1)) && !strstr(table, whole))
			return false;
	}
	return true;
}

const char *load_table(const char *table)
{
	const char *loaded = loaded_table();
	int fd, error = 0;

	/* A kernel that has no table offers nothing, so none is lost. */
	if (!strcmp(table, loaded ?: errno == ENOENT ? TABLE_END : ""))
		return NULL;
	fd = open(KERNEL_RULES, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || write(fd, table, strlen(table)) < 0)
		error = errno;
	if (fd >= 0)
		close(fd);
	if (error == EPERM || error == EACCES || error == EROFS)
		return "that needs root, outside any container";
	return error ? strerror(error) : NULL;
}
