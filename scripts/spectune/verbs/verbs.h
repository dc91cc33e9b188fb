/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VERBS_VERBS_H
#define VERBS_VERBS_H

int command_advise(int argc, char **argv);
int command_attach(int argc, char **argv);
int command_check(int argc, char **argv);
int command_disable(int argc, char **argv);
int command_enable(int argc, char **argv);
int command_pairs(int argc, char **argv);
int command_ps(int argc, char **argv);
int command_reload(int argc, char **argv);
int command_run(int argc, char **argv);
int command_set(int argc, char **argv);
int command_stats(int argc, char **argv);
int command_status(int argc, char **argv);

#endif
