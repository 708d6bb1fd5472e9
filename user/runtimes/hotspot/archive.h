/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The JDK's own classes come from a shared archive (classes.jsa) that the JVM maps. It need never
 * touch the pages that hold their names, and we may not fault those in, so they come from the file.
 */
#ifndef RUNTIMES_HOTSPOT_ARCHIVE_H
#define RUNTIMES_HOTSPOT_ARCHIVE_H

#include "runtimes/hotspot/layout.h"

/* Gives @reader the archive's read-only region, if the file that the JVM mapped can be found. */
void archive_open(struct reader *reader, const struct layout *layout);

#endif
