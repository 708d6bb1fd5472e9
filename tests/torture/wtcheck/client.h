/* SPDX-License-Identifier: GPL-2.0 */
/* A well-behaved reader, whose every record is checked. Any failure ends the program. */
#ifndef WTCHECK_CLIENT_H
#define WTCHECK_CLIENT_H

#include "stream.h"
#include "wtcheck.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

struct client {
	int fd;
	struct wts_consumer *consumer;
	struct wts_producer *producer; /* read-only; the data follow its page */
	uint64_t position;
	bool teaches; /* client_read calls client_teach */
	unsigned int forgotten; /* times that it had the module forget its patterns */
	struct stream stream;
	struct wts_stats stats; /* set by client_finish */
};

int open_device(void);
/* A valid request to sample this process, with the smallest ring. */
struct wts_start own_request(void);
struct wts_stats read_stats(int fd);
/* How many open files hold the module. */
int module_users(void);
/* Gives this process a thread that naps, so that a capture always has something new to write. */
void start_napper(void);

static inline size_t data_mapping_size(const struct wts_start *request)
{
	return PAGE + 2 * request->ring_size;
}

void client_start(struct client *client, struct wts_start request);
/* Takes over a descriptor on which request has succeeded. */
void client_attach(struct client *client, int fd, const struct wts_start *request);
/* Waits a moment for records, and checks them. False once END has come. */
bool client_read(struct client *client);
/* Makes a pattern of the sample that was just checked, or now and then has all forgotten. */
void client_teach(struct client *client, const struct wts_sample *sample);
/* Reads this many more samples, which must come before END. */
void client_read_samples(struct client *client, uint64_t count);
/* Stops the capture, reads up to END, and checks the counters. */
void client_finish(struct client *client);
void client_close(struct client *client);

#endif
