/* SPDX-License-Identifier: GPL-2.0 */
/* Debug files from the servers in DEBUGINFOD_URLS. Without that variable, nothing happens. */
#ifndef WT_SYMBOLS_DEBUGINFOD_H
#define WT_SYMBOLS_DEBUGINFOD_H

#include "elf/debugfile.h"

struct downloader;

struct downloader *downloader_create(void);
void downloader_destroy(struct downloader *downloader);

/*
 * Fills in @file, which was empty. Gives up at the limits in DEBUGINFOD_TIMEOUT and
 * DEBUGINFOD_MAXTIME, and then leaves the servers alone for ten minutes; or at base/deadline.h's
 * deadline. Unless the servers just lack the file, a failure points *@problem at constant advice.
 */
bool downloader_fetch(struct downloader *downloader, struct debugfile *file,
		      const struct build_id *id, const char **problem);

#endif
