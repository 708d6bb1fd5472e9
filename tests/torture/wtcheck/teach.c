// SPDX-License-Identifier: GPL-2.0
/* Patterns that no unwinder would make, but that later samples are likely to match. */
#include "client.h"

#define MAX_WORDS 8
#define FORGET_EVERY 200 /* samples, on average */

/* Where a word lies depends on shape alone. Its value is the true one, if the sample has that. */
static struct wts_word pick_word(const struct wts_sample *sample, const char *stack,
				 unsigned int *shape)
{
	uint64_t sp = sample->registers[SP_REGISTER], at;
	int kind = rand_r(shape) % 16, place = rand_r(shape);
	struct wts_word word = { .offset = place % 8 * 8, .relative = -(rand_r(shape) % 8 == 0) };

	if (kind == 0) {
		word.offset = place % (2 * (int)WTS_MAX_STACK_SIZE - 1) - (WTS_MAX_STACK_SIZE - 1);
		word.offset = word.offset / 8 * 8;
	} else if (kind < 3) {
		word.offset = WTS_WORD_REGISTER(place % WTS_MAX_REGISTERS);
		word.value = sample->registers[place % WTS_MAX_REGISTERS];
	}
	at = sp + word.offset - sample->stack_base;
	if (at < sample->stack_size && at + sizeof(word.value) <= sample->stack_size)
		memcpy(&word.value, stack + at, sizeof(word.value));
	if ((int64_t)(word.value - sp) < 0)
		word.relative = 0;
	word.value -= word.relative ? sp : 0;
	/* That is what a read of absent memory gives, so no pattern may expect it. */
	word.value += !word.relative && word.value == (uint64_t)(int64_t)word.offset;
	return word;
}

void client_teach(struct client *client, const struct wts_sample *sample)
{
	uint64_t ip = sample->registers[PC_REGISTER], block = ip - ip % WTS_PATTERN_BLOCK;
	/* The module keeps a pattern only if it reads the same places as the others of its ip. */
	unsigned int shape = (block / WTS_PATTERN_BLOCK + sample->space) * 7919 + client->forgotten;
	bool whole_block = rand_r(&shape) % 4;
	struct wts_word words[MAX_WORDS];
	struct wts_teach request = { .size = sizeof(request), .words = (uintptr_t)words };

	if (random() % FORGET_EVERY == 0) {
		client->forgotten++;
	} else if ((sample->head.flags & (WTS_SAMPLE_USER | WTS_SAMPLE_PATTERN)) ==
		   WTS_SAMPLE_USER) {
		request.nr_words = rand_r(&shape) % (MAX_WORDS + 1);
		for (uint32_t i = 0; i < request.nr_words; i++)
			words[i] = pick_word(sample, client->stream.stack, &shape);
		request.space = sample->space;
		request.first_ip = whole_block ? block : ip;
		request.last_ip = whole_block ? block + WTS_PATTERN_BLOCK - 1 : ip;
		stream_add_pattern(&client->stream, &request);
	} else {
		return;
	}
	CHECK(!ioctl(client->fd, WTS_IOC_TEACH, &request));
}
