/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WT_CLI_HELP_H
#define WT_CLI_HELP_H

/* What --help prints. */
extern const char help_text[];

#endif
