/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Separate debug files. Paths that come from the target are resolved inside its root, only regular
 * files are opened, and a file counts only if its build id or checksum is the expected one.
 */
#ifndef SPACE_DEBUGFILE_H
#define SPACE_DEBUGFILE_H

struct object;

/*
 * Returns a descriptor of @object's debug file for the caller to close, or -1. Looks by build id
 * and by debug link in the target's root, then by build id in ours; never on the network. Safe on
 * any thread that holds a reference to @object.
 */
int debugfile_open(struct object *object);

#endif
