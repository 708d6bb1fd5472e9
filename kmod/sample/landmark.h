/* SPDX-License-Identifier: GPL-2.0 */
/* The few kernel functions whose presence on a stack says what is going on. */
#ifndef WTS_LANDMARK_H
#define WTS_LANDMARK_H

enum wts_landmark {
	WTS_LANDMARK_NONE,
	WTS_LANDMARK_MUTEX, /* waits for one */
	WTS_LANDMARK_RWSEM,
	WTS_LANDMARK_TIMER,
	WTS_LANDMARK_DISK,
	WTS_LANDMARK_NETWORK,
	WTS_LANDMARK_BACKLOG, /* delivers what the loopback device, or a veth, has queued */
	WTS_LANDMARK_TRANSMIT, /* sends a packet */
	WTS_LANDMARK_INTERRUPT, /* the frames beyond it are the interrupted thread's */
	WTS_LANDMARK_TRAMPOLINE, /* a tracer's, in place of a return address */
	WTS_LANDMARK_RANDOM_FRAME, /* its size differs at each system call */
};

/* For an address within a function. Slow at the first sight of each, so seldom in an interrupt. */
enum wts_landmark wts_landmark_at(unsigned long address);

#endif
