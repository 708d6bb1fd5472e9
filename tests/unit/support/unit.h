/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every unit test includes. It brings cmocka, and a main() that runs the file's tests in the
 * order in which they stand, each in an empty directory of its own, in UTC.
 */
#ifndef SUPPORT_UNIT_H
#define SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/memory.h"

#define TEST(name)                                                                 \
	static void test_##name(void **unused);                                    \
	__attribute__((constructor(1000 + __LINE__))) static void add_##name(void) \
	{                                                                          \
		unit_add(#name, test_##name);                                      \
	}                                                                          \
	static void test_##name(void **unused __attribute__((unused)))

void unit_add(const char *name, CMUnitTestFunction test);

/* If a file defines these, they run before and after each of its tests. */
void set_up(void) __attribute__((weak));
void tear_down(void) __attribute__((weak));

/* The top of the source tree, for openat(). */
extern int unit_top;

void assert_says(const char *text, const char *phrase);

#endif
