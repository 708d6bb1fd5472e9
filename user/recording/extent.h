/* SPDX-License-Identifier: GPL-2.0 */
/* The time that a recording covers, from its first and last blocks alone. */
#ifndef RECORDING_EXTENT_H
#define RECORDING_EXTENT_H

#include <sys/types.h>

#include "profile/session.h"

enum extent_result {
	EXTENT_FOREIGN, /* it does not start as a recording does */
	EXTENT_UNREADABLE, /* recording_open() says why */
	EXTENT_OPEN, /* the session is known, but the end takes reading the file through */
	EXTENT_WHOLE,
};

/* What is kept from one file to the next. All zeros at first. */
struct extent_reader {
	void *zstd;
	void *stored, *raw;
};

/* @session, to free with session_free(), is set from EXTENT_OPEN on. @fd does not move. */
enum extent_result extent_read(struct extent_reader *reader, int fd, off_t size,
			       struct session *session, uint64_t *end_tick);

void extent_reader_free(struct extent_reader *reader);

#endif
