// SPDX-License-Identifier: GPL-2.0
/*
 * Captures a target and checks the stream. Prints "ready", and at the end its counts in JSON. It
 * ends with the capture, on SIGTERM, or at a count below.
 *
 *	pid=N  cgroup=PATH  all=1  follow=1  kthreads=1  once=1	    the target
 *	hz=N  ring=KIB  stack=KIB  ticks=N			    the request
 *	gaps=1  check=1  merge=1				    more of its flags
 *	chains=1	follow waits anywhere, and to their wakers
 *	teach=1		make patterns of the samples
 *	samples=N	stop after so many, merged ones too, but not before these have been reached:
 *	running=N  exits=N  space_exits=N  unmaps=N  skipped=N  recognised=N  links=N  link_kinds=N
 *	tell=FD		where to print "ready"
 *	lag=MS		dawdle between reads
 */
#include "client.h"

static volatile sig_atomic_t terminated;

static void terminate(int signal)
{
	terminated = signal;
}

static const char *text_of(char **arguments, const char *key)
{
	size_t length = strlen(key);

	for (; *arguments; arguments++)
		if (!strncmp(*arguments, key, length) && (*arguments)[length] == '=')
			return *arguments + length + 1;
	return NULL;
}

static long number_of(char **arguments, const char *key, long otherwise)
{
	const char *text = text_of(arguments, key);

	return text ? atol(text) : otherwise;
}

static struct wts_start parse_request(char **arguments, pid_t *pid)
{
	const char *cgroup = text_of(arguments, "cgroup");
	struct wts_start request = own_request();

	*pid = number_of(arguments, "pid", 0);
	request.pids = (uintptr_t)pid;
	request.nr_pids = !!*pid;
	request.flags |= WTS_START_SEQUEL | number_of(arguments, "all", 0) * WTS_START_ALL |
			 number_of(arguments, "follow", 0) * WTS_START_FOLLOW |
			 number_of(arguments, "kthreads", 0) * WTS_START_KERNEL_THREADS |
			 number_of(arguments, "once", 0) * WTS_START_ONCE |
			 number_of(arguments, "gaps", 0) * WTS_START_GAPS |
			 number_of(arguments, "check", 0) * WTS_START_CHECK;
	/* What a thread waits for can differ between two samples, so those are never merged. */
	if (number_of(arguments, "merge", 0))
		request.flags ^= WTS_START_MERGE | WTS_START_OBJECTS | WTS_START_LOCKS;
	if (number_of(arguments, "chains", 0))
		request.flags |=
			WTS_START_STATES | WTS_START_CHAINS | WTS_START_OUTSIDE | WTS_START_WAKERS;
	if (cgroup) {
		request.flags |= WTS_START_CGROUP;
		request.cgroup_fd = open(cgroup, O_RDONLY);
	}
	request.frequency = number_of(arguments, "hz", WTS_MAX_FREQUENCY);
	request.ring_size = number_of(arguments, "ring", 512) << 10;
	request.stack_size = number_of(arguments, "stack", 32) << 10;
	request.max_ticks = number_of(arguments, "ticks", 0);
	return request;
}

static void print_counts(const struct client *client)
{
	const struct stream *stream = &client->stream;
	const struct {
		const char *name;
		uint64_t value;
	} counts[] = {
		{ "ticks", stream->ticks },
		{ "skipped", client->stats.ticks_skipped },
		{ "samples", stream->counts[WTS_RECORD_SAMPLE] },
		{ "gaps", stream->counts[WTS_RECORD_GAP] },
		{ "recognised", stream->recognised[false] + stream->recognised[true] },
		{ "recognised_running", stream->recognised[true] },
		{ "links", stream->counts[WTS_RECORD_LINK] },
		{ "link_kinds", stream->link_kinds },
		{ "wakes", stream->counts[WTS_RECORD_WAKE] },
		{ "outsiders", stream->outsiders },
		{ "merged", client->stats.samples_merged },
		{ "kernel_checked", client->stats.kernel_checked },
		{ "running", stream->states[WTS_RUNNING] },
		{ "stopped", stream->states[WTS_STOPPED] },
		{ "exits", stream->counts[WTS_RECORD_EXIT] },
		{ "space_exits", stream->counts[WTS_RECORD_SPACE_EXIT] },
		{ "unmaps", stream->counts[WTS_RECORD_UNMAP] },
		{ "lost", stream->lost_ticks },
		{ "lost_ring", client->stats.lost_ring },
		{ "refused", client->stats.threads_refused },
		{ "gone", stream->end_reason == WTS_END_TARGET_GONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		printf("%s\"%s\": %" PRIu64, i ? ", " : "{", counts[i].name, counts[i].value);
	puts("}");
}

static bool has_enough(const struct client *client, char **arguments)
{
	const struct stream *stream = &client->stream;
	struct wts_stats stats = read_stats(client->fd);

	return (long)(stream->counts[WTS_RECORD_SAMPLE] + stats.samples_merged) >=
		       number_of(arguments, "samples", LONG_MAX) &&
	       (long)(stream->recognised[false] + stream->recognised[true]) >=
		       number_of(arguments, "recognised", 0) &&
	       (long)stream->states[WTS_RUNNING] >= number_of(arguments, "running", 0) &&
	       (long)stream->counts[WTS_RECORD_EXIT] >= number_of(arguments, "exits", 0) &&
	       (long)stream->counts[WTS_RECORD_SPACE_EXIT] >=
		       number_of(arguments, "space_exits", 0) &&
	       (long)stream->counts[WTS_RECORD_UNMAP] >= number_of(arguments, "unmaps", 0) &&
	       (long)stream->counts[WTS_RECORD_LINK] >= number_of(arguments, "links", 0) &&
	       __builtin_popcountll(stream->link_kinds) >= number_of(arguments, "link_kinds", 0) &&
	       (long)stats.ticks_skipped >= number_of(arguments, "skipped", 0);
}

void watch(char **arguments)
{
	long lag_ms = number_of(arguments, "lag", 0);
	struct client client;
	pid_t pid;

	signal(SIGTERM, terminate);
	client_start(&client, parse_request(arguments, &pid));
	client.teaches = number_of(arguments, "teach", 0);
	dprintf((int)number_of(arguments, "tell", STDOUT_FILENO), "ready\n");
	while (client_read(&client) && !terminated && !has_enough(&client, arguments))
		if (lag_ms)
			sleep_ns(lag_ms * MS);
	client_finish(&client);
	print_counts(&client);
	client_close(&client);
}
