// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: capture PID FREQUENCY TICKS >FILE. Saves the module's records as they are, for replay.c.
 */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "ring/device.h"
#include "ring/ring.h"

/* True after the last record. */
static bool save_records(struct ring *ring)
{
	struct record record;

	ring_begin(ring);
	while (ring_has_more(ring)) {
		if (ring_next(ring, &record) != RECORD_VALID)
			errx(1, "the module wrote a record that makes no sense");
		if (!fwrite(record.head, record.head->size, 1, stdout))
			err(1, "standard output");
		if (record.head->type == WTS_RECORD_END)
			return true;
	}
	ring_release(ring);
	return false;
}

int main(int argc, char **argv)
{
	struct wts_start start = { .stack_size = 256 << 10,
				   .ring_size = 16 << 20,
				   .cgroup_fd = -1 };
	struct device device;
	struct error error;
	struct ring ring;
	int32_t pid;

	if (argc != 4)
		errx(2, "usage: capture PID FREQUENCY TICKS >FILE");
	pid = atoi(argv[1]);
	start.pids = (uintptr_t)&pid;
	start.nr_pids = 1;
	start.frequency = atoi(argv[2]);
	start.max_ticks = atoi(argv[3]);
	if (device_open(&device, &error) || device_start(&device, &start, &error) ||
	    ring_map(&ring, device.fd, start.ring_size, &error))
		errx(1, "%s", error.text);
	while (!save_records(&ring))
		poll(&(struct pollfd){ .fd = device.fd, .events = POLLIN }, 1, -1);
	if (fflush(stdout))
		err(1, "standard output");
	return 0;
}
