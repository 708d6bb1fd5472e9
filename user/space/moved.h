/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Code that a program has copied to other memory at the same address, usually to run it from huge
 * pages. It is known by its place: nothing else is mapped inside a loaded file's code segment.
 */
#ifndef SPACE_MOVED_H
#define SPACE_MOVED_H

#include "space/mapping.h"

/* Whether @copy, which adjoins @original and has no file of code, lies in the same segment. */
bool moved_continues(const struct mapping *copy, const struct mapping *original);

/*
 * For a @copy that the data of its object follows, and that would have @offset if it were a part of
 * that data's mapping. If it ends where a code segment does, sets its bias and returns true.
 */
bool moved_find_bias(struct mapping *copy, uint64_t offset);

#endif
