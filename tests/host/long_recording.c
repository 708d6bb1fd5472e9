// SPDX-License-Identifier: GPL-2.0
/*
 * long_recording FILE TICKS
 *
 * A made-up capture of 100 threads that each change at every tick. Like a real one, it ends early
 * if its output asks for that.
 */
#include "base/memory.h"
#include "support/checked.h"

#define THREADS 100

int main(int argc, char **argv)
{
	static const char *const names[] = { "main", "serve", "parse", "reply" };
	uint32_t frames[ARRAY_SIZE(names)], stacks[ARRAY_SIZE(names)];
	struct outputs *outputs;
	struct error error;
	struct feed *feed;
	uint64_t tick, ticks;

	if (argc != 3)
		errx(2, "usage: long_recording FILE TICKS");
	ticks = strtoull(argv[2], NULL, 10);
	outputs = open_checked(ONE_OUTPUT(argv[1]));
	feed = outputs_feed(outputs);
	feed_begin(feed, &(struct session){ .frequency = 100 });
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		frames[i] = feed_frame(feed, &(struct feed_frame){ .name = names[i] });
		stacks[i] = feed_stack(feed, frames, i + 1);
	}
	for (uint32_t key = 1; key <= THREADS; key++)
		feed_thread(feed, 0, key, 1, key, "worker");
	for (tick = 0; tick < ticks && !outputs_check(outputs, &error); tick++)
		for (uint32_t key = 1; key <= THREADS; key++)
			feed_change(feed, tick, key,
				    &(struct feed_change){
					    .stack = stacks[(tick + key) % ARRAY_SIZE(stacks)] });
	feed_advance(feed, tick);
	finish_checked(outputs);
	return 0;
}
