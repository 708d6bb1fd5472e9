/* SPDX-License-Identifier: GPL-2.0 */
/* Debug files from the servers in DEBUGINFOD_URLS. Without that variable, nothing happens. */
#ifndef WT_SYMBOLS_DEBUGINFOD_H
#define WT_SYMBOLS_DEBUGINFOD_H

#include "elf/debugfile.h"

struct downloader;

struct downloader *downloader_create(void);
void downloader_destroy(struct downloader *downloader);

/*
 * Fills in @file, which was empty. Gives up after 3 s of silence or 60 s in all, and then leaves
 * the servers alone for ten minutes. If it fails for any cause but that the file is not there,
 * points *@problem at a constant line of advice.
 */
bool downloader_fetch(struct downloader *downloader, struct debugfile *file,
		      const struct build_id *id, const char **problem);

#endif
