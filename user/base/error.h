/* SPDX-License-Identifier: GPL-2.0 */
/* A failure travels up as one line of text, "cause; remedy". Only cli/ prints it. */
#ifndef WT_BASE_ERROR_H
#define WT_BASE_ERROR_H

struct error {
	char text[1024];
};

/* Replaces the text and keeps errno. "%m" works. Returns -1, for "return error_set(...)". */
int error_set(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
