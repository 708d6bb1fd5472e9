// SPDX-License-Identifier: GPL-2.0
/*
 * crowd FILE.wt CHANGES THREADS STACKS LIFETIME PATH_LENGTH
 *
 * Makes up a recording in which 100 threads change at each tick, to any of STACKS stacks that are
 * 30 deep. A thread is replaced by a new one at one change in LIFETIME, or never for 0. Unless
 * PATH_LENGTH is 0, each change waits for another file, with a path of that length.
 */
#include "base/memory.h"
#include "support/checked.h"

#define DEPTH 30
#define CHANGES_PER_TICK 100

/* Neighbouring numbers share their outer frames, as the stacks of a real program do. */
static uint32_t make_stack(struct feed *feed, uint64_t number)
{
	uint32_t frames[DEPTH];
	char name[32];

	for (int i = 0; i < DEPTH; i++) {
		snprintf(name, sizeof(name), "function_%d_%d", i,
			 (int)(number >> (DEPTH - 1 - i) & 255));
		frames[i] = feed_frame(feed, &(struct feed_frame){ .name = name });
	}
	return feed_stack(feed, frames, DEPTH);
}

static void play(struct feed *feed, long changes, long threads, long stacks, long lifetime,
		 int path_length)
{
	AUTO_FREE uint32_t *ids = xcalloc(stacks, sizeof(*ids));
	AUTO_FREE uint64_t *switches = xcalloc(threads, sizeof(*switches));
	AUTO_FREE char *path = xcalloc(path_length + 1, 1);
	uint32_t tid = 1;

	feed_begin(feed, &(struct session){ .frequency = 100 });
	for (long i = 0; i < stacks; i++)
		ids[i] = make_stack(feed, i);
	for (long i = 0; i < changes; i++) {
		long tick = i / CHANGES_PER_TICK, thread = i < threads ? i : lrand48() % threads;

		if (i < threads || (lifetime && lrand48() % lifetime == 0)) {
			feed_exit(feed, tick, thread + 1);
			feed_thread(feed, tick, thread + 1, 1, tid++, "worker");
		}
		if (path_length)
			snprintf(path, path_length + 1, "%0*ld", path_length, i);
		feed_change(feed, tick, thread + 1,
			    &(struct feed_change){
				    .stack = ids[lrand48() % stacks],
				    .state = lrand48() % 4 ? STATE_SLEEPING : STATE_RUNNING,
				    .object = path,
				    .switches = ++switches[thread],
			    });
	}
	feed_advance(feed, changes / CHANGES_PER_TICK + 1);
}

int main(int argc, char **argv)
{
	struct outputs *outputs;

	if (argc != 7)
		errx(2, "usage: crowd FILE.wt CHANGES THREADS STACKS LIFETIME PATH_LENGTH");
	outputs = open_checked(ONE_OUTPUT(argv[1]));
	play(outputs_feed(outputs), strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10),
	     strtol(argv[4], NULL, 10), strtol(argv[5], NULL, 10), (int)strtol(argv[6], NULL, 10));
	finish_checked(outputs);
	return 0;
}
