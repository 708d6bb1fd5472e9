/* SPDX-License-Identifier: GPL-2.0 */
/* What chains/ remembers of a thread's last sample, to find the other side again at later ticks. */
#ifndef WTS_WAIT_H
#define WTS_WAIT_H

#include <linux/types.h>

enum wts_wait_kind {
	WTS_WAIT_NONE,
	WTS_WAIT_KERNEL_LOCK, /* address is the owner's word; link says of what */
	WTS_WAIT_RWLOCK, /* address */
	WTS_WAIT_FILE_LOCK, /* number is the descriptor; link, writes, start and end */
	/* From here on, the answer seldom changes during a wait. */
	WTS_WAIT_STREAM, /* number is the descriptor; writes and timed */
	WTS_WAIT_TASK, /* number is the pid in the initial namespace; link */
	WTS_WAIT_CHILDREN,
	WTS_WAIT_VFORK,
};

struct wts_wait {
	u8 kind;
	u8 link; /* an enum wts_link_kind */
	bool writes; /* or wants a lock for itself alone */
	bool timed; /* it can end although the other side has done nothing */
	int number;
	union {
		unsigned long address;
		s64 start;
	};
	s64 end;
	u64 since_ns;
	u64 next_ns; /* the answer stands until then */
	u64 scans; /* if not 0, there is no answer until the count of scans has passed this */
};

#endif
