/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Goroutines go through the feed as threads, so that every filter, format and recording has them.
 * One has the name below, its process's pid, the low half of its id as a tid, and the whole id in
 * what it waits for. If it waits, its innermost frame is a remark that says why.
 */
#ifndef PROFILE_GOROUTINE_H
#define PROFILE_GOROUTINE_H

#include <stdbool.h>
#include <string.h>

#define GOROUTINE_NAME "[goroutine]"
#define GOROUTINE_OBJECT "goroutine " /* and the id, in decimal */

/* A thread can take any name, but cannot wait for such an object. */
static inline bool is_goroutine(const char *name, const char *object)
{
	return !strcmp(name, GOROUTINE_NAME) &&
	       !strncmp(object, GOROUTINE_OBJECT, strlen(GOROUTINE_OBJECT));
}

#endif
