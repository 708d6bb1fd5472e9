/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which processes hold an end: a side of a pipe, a socket, a locked open file, or the role of some
 * process's child. The kernel keeps no such index, so every process is scanned, a slice at a time
 * and for 1% of a CPU. What a scan found is only a hint, and is checked at each use. Worker only.
 */
#ifndef WTS_ENDS_H
#define WTS_ENDS_H

#include <linux/hashtable.h>

#include "chains/answer.h"

/* The details of keys whose what is a pointer. A TCP connection's holds its ports, so is larger. */
enum wts_end_detail {
	WTS_OPEN_FILE = 1,
	WTS_PIPE_READER,
	WTS_PIPE_WRITER,
	WTS_UNIX_SOCKET,
	WTS_UNIX_LISTENER,
	WTS_TCP_LISTENER,
	WTS_CHILD,
	WTS_VFORK_CHILD,
};

/* Only ever compared. All zeros is no end. */
struct wts_end_key {
	u64 what, detail;
};

struct wts_ends {
	struct pid_namespace *ns; /* what is scanned; outlives this */
	DECLARE_HASHTABLE(table, 10);
	unsigned int count;
	bool urgent; /* some end has no usable answer */
	bool stale; /* some end's answer is old */
	u64 scans; /* finished, plus 1 */
	u64 ready_ns; /* when scanning will have been paid for */

	/* The scan under way, if number is not 0. */
	int number, fd;
	bool reads_files;
	unsigned int refusals; /* by a lock, in a row */
	u64 began_ns;
};

void wts_ends_init(struct wts_ends *ends, struct pid_namespace *ns);
void wts_ends_deinit(struct wts_ends *ends);

/* Under wts_files_trylock(), like the next. The end that a file is. */
struct wts_end_key wts_end_of(struct file *file);

/* What a thread that is blocked on a pipe or a socket waits for. */
struct wts_peer {
	struct wts_end_key end;
	struct wts_end_key listener; /* in case the connection has yet to be accepted */
};

/* Also sets the answer's kind and progress. -EBUSY if a lock was taken. */
int wts_peer_of(struct wts_peer *peer, struct wts_answer *answer, struct file *file,
		const struct wts_wait *wait, u64 switches);

struct wts_end_key wts_end_of_children(struct task_struct *parent, bool vfork);

/*
 * Adds the end's holders to the answer, for a wait that was first seen at since_ns. -EAGAIN if
 * that takes another scan, and -EBUSY if a lock was taken. Takes locks of other tasks: hold none.
 */
int wts_ends_answer(struct wts_ends *ends, struct wts_answer *answer, struct wts_end_key key,
		    u64 since_ns);

/* Asks for another scan for an end that has been asked about. */
void wts_ends_want(struct wts_ends *ends, struct wts_end_key key);

/* Scans on, if that is wanted and affordable; to the end if whole. True if a scan has finished. */
bool wts_ends_scan(struct wts_ends *ends, bool whole);

#endif
