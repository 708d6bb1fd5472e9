// SPDX-License-Identifier: GPL-2.0
/*
 * play OUTPUT... < EVENTS
 *
 * Feeds made-up events into a profile and writes it. EVENTS are words that each end with a NUL;
 * scene.py writes them. Frames and stacks are numbered from 0 in the order given.
 */
#include "base/memory.h"
#include "base/vec.h"
#include "support/checked.h"

struct player {
	struct feed *feed;
	VEC(char *) words; /* of the current event */
	VEC(uint32_t) frames, stacks;
};

/* Valid until the next event. NULL at the end of the input. */
static const char *next_word(struct player *player)
{
	char *word = NULL;
	size_t size = 0;

	if (getdelim(&word, &size, '\0', stdin) < 0) {
		free(word);
		return NULL;
	}
	vec_push(&player->words, word);
	return word;
}

static const char *text(struct player *player)
{
	const char *word = next_word(player);

	if (!word)
		errx(1, "the last event is cut short");
	return word;
}

static uint64_t number(struct player *player)
{
	return strtoull(text(player), NULL, 10);
}

static void play_begin(struct player *player)
{
	VEC(struct label) labels = {};
	struct session session = {};

	session.frequency = number(player);
	session.start_ns = number(player);
	session.start_monotonic_ns = number(player);
	session.host = text(player);
	session.command = text(player);
	for (uint64_t count = number(player); count; count--) {
		const char *key = text(player);

		vec_push(&labels, (struct label){ key, text(player) });
	}
	session.labels = labels.items;
	session.label_count = labels.count;
	feed_begin(player->feed, &session);
	vec_free(&labels);
}

static void play_frame(struct player *player)
{
	struct feed_frame frame = {};

	frame.name = text(player);
	frame.module = text(player);
	frame.file = text(player);
	frame.line = number(player);
	frame.flags = number(player);
	frame.address = number(player);
	frame.build_id = text(player);
	vec_push(&player->frames, feed_frame(player->feed, &frame));
}

static void play_stack(struct player *player)
{
	size_t depth = number(player);
	AUTO_FREE uint32_t *frames = xcalloc(depth, sizeof(*frames));

	for (size_t i = 0; i < depth; i++)
		frames[i] = player->frames.items[number(player)];
	vec_push(&player->stacks, feed_stack(player->feed, frames, depth));
}

static void play_thread(struct player *player, uint64_t tick, uint64_t key)
{
	uint32_t pid = number(player);
	uint32_t tid = number(player);

	feed_set_outside(player->feed, key, number(player));
	feed_thread(player->feed, tick, key, pid, tid, text(player));
}

static void play_process(struct player *player, uint64_t tick, uint32_t pid)
{
	struct feed_process process = {};

	process.title = text(player);
	process.cgroup = text(player);
	process.is_ours = number(player);
	feed_process(player->feed, tick, pid, &process);
}

static void play_change(struct player *player, uint64_t tick, uint64_t key)
{
	struct feed_change change = { .switches = tick };

	change.stack = player->stacks.items[number(player)];
	change.state = number(player);
	change.mark = number(player);
	change.syscall = text(player);
	change.object = text(player);
	change.holder = number(player);
	change.link = number(player);
	change.other = text(player);
	feed_change(player->feed, tick, key, &change);
}

static void play_limits(struct player *player, uint64_t tick, uint64_t key)
{
	const char *cpus = text(player);

	feed_limits(player->feed, tick, key, cpus, text(player));
}

static void play_timed(struct player *player, const char *event)
{
	uint64_t tick = number(player);

	if (!strcmp(event, "advance"))
		feed_advance(player->feed, tick);
	else if (!strcmp(event, "gap"))
		feed_gap(player->feed, tick, number(player));
	else if (!strcmp(event, "thread"))
		play_thread(player, tick, number(player));
	else if (!strcmp(event, "process"))
		play_process(player, tick, number(player));
	else if (!strcmp(event, "change"))
		play_change(player, tick, number(player));
	else if (!strcmp(event, "limits"))
		play_limits(player, tick, number(player));
	else if (!strcmp(event, "exit"))
		feed_exit(player->feed, tick, number(player));
	else
		errx(1, "unknown event %s", event);
}

static void play(struct feed *feed)
{
	struct player player = { .feed = feed };
	const char *event;

	while ((event = next_word(&player))) {
		if (!strcmp(event, "begin"))
			play_begin(&player);
		else if (!strcmp(event, "frame"))
			play_frame(&player);
		else if (!strcmp(event, "stack"))
			play_stack(&player);
		else
			play_timed(&player, event);
		while (player.words.count)
			free(player.words.items[--player.words.count]);
	}
	vec_free(&player.words);
	vec_free(&player.frames);
	vec_free(&player.stacks);
}

int main(int argc, char **argv)
{
	AUTO_FREE struct output_request *requests = xcalloc(argc, sizeof(*requests));
	struct outputs_options options = { .requests = requests, .request_count = argc - 1 };
	struct outputs *outputs;

	for (int i = 1; i < argc; i++)
		requests[i - 1].path = argv[i];
	outputs = open_checked(&options);
	play(outputs_feed(outputs));
	finish_checked(outputs);
	return 0;
}
