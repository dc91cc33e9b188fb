// SPDX-License-Identifier: GPL-2.0
/* Change the rules files, and keep whatever people wrote there. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "rules/edit.h"
#include "rules/pattern.h"
#include "rules/store.h"

#define BOM	"\ufeff"
#define HEADER	"# 'spectune enable' adds its rules here. After a change by hand, run 'spectune reload'.\n"

struct change {
	const char *verb;
	struct rule *rules;	/* NULL for all. One gets its file when it is first met. */
	int count;
	bool put;		/* they take the place of those that are there */
};

static char *line_of(const struct rule *rule)
{
	return text_of("%s %s", rule->pattern, rule_words(rule));
}

static bool is_own(const struct rules *rules, const struct rule_file *file)
{
	return !strcmp(file->path + strlen(rules->root), OWN_FILE);
}

static struct rule_file *own_file(struct rules *rules)
{
	for (int i = 0; i < rules->file_count; i++) {
		if (is_own(rules, &rules->files[i]))
			return &rules->files[i];
	}
	rules->files = resized(rules->files, rules->file_count + 1, sizeof(*rules->files));
	rules->files[rules->file_count] = (struct rule_file){
		.path = text_of("%s" OWN_FILE, rules->root), .text = HEADER
	};
	return &rules->files[rules->file_count++];
}

static void append_text(struct rules *rules, const char *lines)
{
	struct rule_file *file = *lines ? own_file(rules) : NULL;
	size_t length;

	if (!file || !file->text)
		return;
	length = strlen(file->text);
	file->text = text_of("%s%s%s", file->text,
			     length && file->text[length - 1] != '\n' ? "\n" : "", lines);
}

void append_rule(struct rules *rules, const struct rule *rule)
{
	append_text(rules, text_of("%s\n", line_of(rule)));
}

static struct rule *wanted_for(const struct change *change, const struct rule *rule)
{
	for (int i = 0; rule->pattern && i < change->count; i++) {
		if (!strcmp(change->rules[i].pattern, rule->pattern))
			return &change->rules[i];
	}
	return NULL;
}

/* Returns whether the line was taken out. @end is its line break, if it has one. */
static bool rewrite_line(FILE *out, const struct rules *rules, const struct rule_file *file,
			 const struct change *change, const char *line, const char *end)
{
	struct rule rule, *wanted;
	const char *fault = parse_rule(rules->root, line, &rule);
	bool put = false, goes;

	wanted = wanted_for(change, &rule);
	goes = change->rules ? !!wanted : rule.pattern || fault;
	if (wanted) {
		put = change->put && !wanted->file;
		wanted->file = file->path;
		goes = !change->put || fault || !same_rule(wanted, &rule);
	}
	if (!goes) {
		fprintf(out, "%s%s", line, end);
		return false;
	}
	if (!is_own(rules, file) || fault || strcmp(line, line_of(&rule)))
		fprintf(out, "# Before 'spectune %s': %s%s", change->verb, line, *end ? end : "\n");
	if (put)
		fprintf(out, "%s%s", line_of(wanted), *end ? end : "\n");
	return true;
}

static int rewrite(struct rules *rules, const struct change *change)
{
	int gone = 0;

	for (struct rule_file *file = rules->files; file < rules->files + rules->file_count;
	     file++) {
		const char *text = file->text;
		char *line, *new;
		size_t size;
		FILE *out;

		if (!text)
			continue;
		out = open_memstream(&new, &size);
		if (!out)
			err(1, NULL);
		if (!strncmp(text, BOM, strlen(BOM)))
			text += fprintf(out, BOM);
		for (const char *start = text; (line = next_line(&text)); start = text) {
			const char *end = start + strlen(line);

			gone += rewrite_line(out, rules, file, change, line,
					     text_of("%.*s", (int)(text - end), end));
		}
		if (fclose(out))
			err(1, NULL);
		file->text = new;
	}
	return gone;
}

void replace_rules(struct rules *rules, const struct rule *new, int count)
{
	struct rule *copy = memcpy(zeroed(count, sizeof(*new)), new, count * sizeof(*new));
	char *lines;
	size_t size;
	FILE *out = open_memstream(&lines, &size);

	if (!out)
		err(1, NULL);
	rewrite(rules, &(struct change){ "enable", copy, count, true });
	for (int i = 0; i < count; i++) {
		if (!copy[i].file)
			fprintf(out, "%s\n", line_of(&copy[i]));
	}
	if (fclose(out))
		err(1, NULL);
	append_text(rules, lines);
}

void remove_rules(struct rules *rules, struct rule *old, int count)
{
	rewrite(rules, &(struct change){ "disable", old, count });
}

int remove_all_rules(struct rules *rules)
{
	return rewrite(rules, &(struct change){ "disable" });
}

static const char *write_text(const struct rules *rules, const struct rule_file *file,
			      const char *text)
{
	struct stat status = { .st_mode = 0644 };

	if (!text || (is_own(rules, file) && !strcmp(text, HEADER)))
		return remove_file(rules->root, file->path);
	/* A link stays a link. */
	stat(file->path, &status);
	return put_file(rules->root, realpath(file->path, NULL) ?: file->path, text, strlen(text),
			status.st_mode & 0777);
}

static bool has_changed(const struct rule_file *file)
{
	return file->text && strcmp(file->text, file->stored ?: "");
}

static void restore_first(struct rules *rules, int count)
{
	for (struct rule_file *file = rules->files; file < rules->files + count; file++) {
		const char *fault = has_changed(file) ? write_text(rules, file, file->stored) : NULL;

		if (fault)
			errx(1, "%s", fault);
	}
}

const char *store_rules(struct rules *rules)
{
	for (int i = 0; i < rules->file_count; i++) {
		const struct rule_file *file = &rules->files[i];
		const char *fault = has_changed(file) ? write_text(rules, file, file->text) : NULL;

		if (fault) {
			restore_first(rules, i);
			return fault;
		}
	}
	return NULL;
}

void restore_rules(struct rules *rules)
{
	restore_first(rules, rules->file_count);
}
