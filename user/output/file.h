/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One file or stream. A regular file is written as FILE.part, with mode 0600 and under sudo for the
 * invoking user, and takes its name only when whole. Devices and pipes are written directly.
 * Every call here may block.
 */
#ifndef OUTPUT_FILE_H
#define OUTPUT_FILE_H

#include <stdbool.h>
#include <sys/types.h>

struct error;

/* The caller reads the first group, and may set .precious. */
struct output_file {
	int fd;
	int failure; /* the first errno; EPIPE if the pipe has no reader any more */
	bool precious; /* if the file cannot be finished, FILE.part is kept and not deleted */
	char *set_aside; /* the name given to an earlier run's FILE.part, to make room; or NULL */

	char *name; /* for messages */
	char *path, *part; /* NULL when written directly */
	size_t piece; /* the most to write at once */
	void *gzip; /* the compressor, or NULL */
};

/* Whether @path, which is NULL for standard output, would be written directly. */
bool output_path_is_direct(const char *path);

/* Whether a run is still writing this FILE.part. */
bool output_part_is_in_use(const char *part);

/* Who owns the files that this process makes. */
uid_t output_owner(void);

/* Makes the missing directories above @path, for that owner. A failure shows when it is opened. */
void output_make_parents(const char *path);

/* @path is NULL for standard output. NULL on failure. */
struct output_file *output_file_open(const char *path, bool gzip, struct error *err);

/* -1 if this or an earlier write has failed. @size is below 4 GiB. */
int output_file_write(struct output_file *file, const void *data, size_t size);

/* Fails if any write so far has failed. */
int output_file_check(const struct output_file *file, struct error *err);

/* Both free @file. A file that is not committed leaves an older one of its name as it was. */
int output_file_commit(struct output_file *file, struct error *err);
void output_file_abandon(struct output_file *file);

#endif
