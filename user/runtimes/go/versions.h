/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What differs among the versions of Go. tests/runtimes/test_go.py checks it against their DWARF.
 */
#ifndef RUNTIMES_GO_VERSIONS_H
#define RUNTIMES_GO_VERSIONS_H

#include <stdint.h>

#define GO_OLDEST 19
#define GO_NEWEST 26

/* The bytes of a runtime.g that hold all the fields below. */
#define GO_G_SIZE 320

/* Offsets in runtime.g, under Go's own names, that are the same in every version. */
enum {
	GO_G_STACK_LO = 0,
	GO_G_STACK_HI = 8,
	GO_G_SCHED_SP = 56,
	GO_G_SCHED_PC = 64,
	GO_G_SCHED_G = 72,
	GO_G_SCHED_LINK = -16, /* from syscallsp */
};

/* The values of its atomicstatus. */
enum go_status {
	GO_GIDLE = 0,
	GO_GRUNNABLE = 1,
	GO_GRUNNING = 2,
	GO_GSYSCALL = 3,
	GO_GWAITING = 4,
	GO_GDEAD = 6,
	GO_GCOPYSTACK = 8,
	GO_GPREEMPTED = 9,
	GO_GLEAKED = 10,
	GO_GDEADEXTRA = 11,
	GO_GSCAN = 0x1000, /* added to another while the collector reads the stack */
};

/* The offsets that do differ. */
struct go_version {
	unsigned int minor;
	uint16_t syscallsp, syscallpc, atomicstatus, goid, waitreason, gopc, startpc;
};

/* For a name such as "go1.22.3" or "go1.26rc1 X:jsonv2"; NULL if that version is not known. */
const struct go_version *go_version_named(const char *name);

#endif
