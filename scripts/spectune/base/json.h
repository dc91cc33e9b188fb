/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JSON_H
#define JSON_H

#define JSON_FORMAT	1

/* The length of the well-formed multi-byte UTF-8 character at @c, or 0. */
int utf8_length(const unsigned char *c);
/* Any bytes, as a JSON string on standard output. Those that are not UTF-8 become U+FFFD. */
void print_json_string(const char *text);

#endif
