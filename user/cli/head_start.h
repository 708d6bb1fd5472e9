/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interpreter's frames are copied only once the module has a recipe for them, and a JVM's
 * counters must be known from before any sample. So with WTS_START_HOLD the first tick waits until
 * the mappings have been looked at.
 */
#ifndef WT_CLI_HEAD_START_H
#define WT_CLI_HEAD_START_H

#include "pipeline/pipeline.h"
#include "ring/ring.h"

/*
 * If a mapped file's name calls for it, gives the pipeline the spaces and mappings at the front of
 * the ring. Otherwise this opens no file and takes no time. Nothing reaches the feed.
 */
void head_start_take(struct ring *ring, struct pipeline *pipeline);

#endif
