/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Why /dev/wtsample cannot be used. The causes look alike to open() and have different remedies.
 * This only looks: it never loads a module. The functions that take an error return -1.
 */
#ifndef WT_RING_DIAGNOSE_H
#define WT_RING_DIAGNOSE_H

#include "base/error.h"

struct diagnose_machine {
	const char *root; /* put before every path; "" for this machine */
	const char *release; /* as in uname -r */
	const char *kernel_log; /* "" if it may not be read */
};

/* Explains the errno of opening this machine's device. */
int diagnose_open_failure(int error, struct error *err);
/* Explains why a machine has no device. */
int diagnose_absence(const struct diagnose_machine *machine, struct error *err);
int diagnose_lockdown(struct error *err);

#endif
