/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls of /proc/ht_rwsem. */
#ifndef RWSEM_KMOD_H
#define RWSEM_KMOD_H

#define RWSEM_LOCK	0x7101
#define RWSEM_UNLOCK	0x7102

#endif
