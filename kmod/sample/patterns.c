// SPDX-License-Identifier: GPL-2.0
#include "sample/patterns.h"

#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "base/pace.h"
#include "base/params.h"

/* Bounds a look-up, which can be in an interrupt, whatever the reader has taught. */
#define MAX_CHAIN 32

int wts_patterns_init(struct wts_patterns *patterns, unsigned int bits)
{
	patterns->bits = bits;
	patterns->buckets = kvcalloc(1U << bits, sizeof(struct wts_pattern *), WTS_GFP);
	return patterns->buckets ? 0 : -ENOMEM;
}

struct wts_pattern *wts_pattern_create(struct wts_patterns *patterns, u32 nr_words, size_t extra,
				       gfp_t gfp)
{
	struct wts_pattern *pattern = NULL;
	u32 size = struct_size(pattern, words, nr_words) + extra;
	int error = -ENOSPC;

	if (atomic_add_return(size, &patterns->bytes) <= WTS_MAX_PATTERN_BYTES) {
		pattern = kmalloc(size, gfp);
		error = -ENOMEM;
	}
	if (!pattern) {
		atomic_sub(size, &patterns->bytes);
		return ERR_PTR(error);
	}
	pattern->size = size;
	pattern->nr_words = nr_words;
	return pattern;
}

static void destroy(struct wts_patterns *patterns, struct wts_pattern *pattern)
{
	atomic_sub(pattern->size, &patterns->bytes);
	kfree(pattern);
}

void wts_patterns_clear(struct wts_patterns *patterns)
{
	unsigned int i, steps = 0;

	for (i = 0; i < 1U << patterns->bits; i++) {
		while (patterns->buckets[i]) {
			struct wts_pattern *pattern = patterns->buckets[i];

			patterns->buckets[i] = pattern->next;
			destroy(patterns, pattern);
			wts_pace_every(64, &steps);
		}
	}
}

void wts_patterns_deinit(struct wts_patterns *patterns)
{
	if (!patterns->buckets)
		return;
	wts_patterns_accept(patterns);
	wts_patterns_clear(patterns);
	kvfree(patterns->buckets);
}

static struct wts_pattern **bucket(const struct wts_patterns *patterns, u64 owner, u64 version,
				   u64 value)
{
	u64 mixed = (owner + (version << 40)) * GOLDEN_RATIO_64 + value / WTS_PATTERN_BLOCK;

	return &patterns->buckets[hash_64(mixed, patterns->bits)];
}

/* Return addresses lie close together, so a branch's value is spread over the blocks. */
static u64 branch_value(u64 value)
{
	return rol64(value, ilog2(WTS_PATTERN_BLOCK));
}

static __always_inline struct wts_pattern *look_up(const struct wts_patterns *patterns, u64 owner,
						   u64 version, u64 value)
{
	/* Pairs with wts_patterns_add(). Links further down never change. */
	struct wts_pattern *pattern = smp_load_acquire(bucket(patterns, owner, version, value));

	while (pattern && (pattern->key.owner != owner || pattern->key.version != version ||
			   value < pattern->key.first || value > pattern->key.last))
		pattern = pattern->next;
	return pattern;
}

/* Gives the pattern its key in the tree. False if it is there already, or is not like the rest. */
static bool find_place(const struct wts_patterns *patterns, struct wts_pattern *pattern)
{
	struct wts_pattern_key *key = &pattern->key;
	const struct wts_pattern *other = look_up(patterns, key->owner, key->version, key->first);
	u32 n = 0;

	/* A branch is reached from anywhere in its root's range. */
	if (other && (other->key.first < key->first || other->key.last > key->last))
		return false;
	for (; other; n++) {
		const struct wts_word *ours = &pattern->words[n], *theirs = &other->words[n];
		u64 value;

		if (n == pattern->nr_words || n == other->nr_words ||
		    ours->offset != theirs->offset || ours->relative != theirs->relative)
			return false;
		if (ours->value == theirs->value)
			continue;
		value = branch_value(ours->value);
		*key = (struct wts_pattern_key){ (unsigned long)other, n, value, value };
		other = look_up(patterns, key->owner, n, value);
	}
	return true;
}

void wts_patterns_add(struct wts_patterns *patterns, struct wts_pattern *pattern)
{
	struct wts_pattern **head = NULL, *other = NULL;
	unsigned int length = 0;

	if (find_place(patterns, pattern)) {
		head = bucket(patterns, pattern->key.owner, pattern->key.version,
			      pattern->key.first);
		for (other = *head; other && ++length < MAX_CHAIN;)
			other = other->next;
	}
	if (!head || other) {
		destroy(patterns, pattern);
		return;
	}
	pattern->next = *head;
	smp_store_release(head, pattern); /* pairs with look_up() */
}

static bool word_is_valid(const struct wts_word *word)
{
	return (word->relative == 0 || word->relative == -1) &&
	       (word->offset % 8 == 0 || word->offset < WTS_WORD_REGISTER(WTS_MAX_REGISTERS));
}

int wts_patterns_offer(struct wts_patterns *patterns, const struct wts_teach *request)
{
	struct wts_pattern *pattern;
	int error = 0;
	u32 n;

	/* A space's number must not pass for a parent's address. */
	if (request->nr_words > WTS_MAX_PATTERN_WORDS || request->space > S64_MAX ||
	    request->first_ip > request->last_ip ||
	    (request->first_ip ^ request->last_ip) >= WTS_PATTERN_BLOCK)
		return -EINVAL;
	pattern = wts_pattern_create(patterns, request->nr_words, 0, WTS_GFP);
	if (IS_ERR(pattern))
		return PTR_ERR(pattern);
	pattern->id = request->id;
	pattern->key = (struct wts_pattern_key){ request->space, request->unmaps, request->first_ip,
						 request->last_ip };
	if (copy_from_user(pattern->words, u64_to_user_ptr(request->words),
			   pattern->nr_words * sizeof(struct wts_word)))
		error = -EFAULT;
	for (n = 0; !error && n < pattern->nr_words; n++)
		if (!word_is_valid(&pattern->words[n]))
			error = -EINVAL;
	if (error)
		destroy(patterns, pattern);
	else
		llist_add(&pattern->offered, &patterns->offered);
	return error;
}

void wts_patterns_accept(struct wts_patterns *patterns)
{
	struct llist_node *node = llist_reverse_order(llist_del_all(&patterns->offered));

	while (node) {
		struct wts_pattern *pattern = llist_entry(node, struct wts_pattern, offered);

		node = node->next;
		if (pattern->id) {
			wts_patterns_add(patterns, pattern);
		} else {
			destroy(patterns, pattern);
			wts_patterns_clear(patterns);
		}
		wts_pace();
	}
}

/* For a word outside the window. 0 if it cannot be read. */
static u64 read_elsewhere(struct wts_stack_view *stack, s32 offset)
{
	unsigned long address = stack->sp + offset;
	u32 reg = (u32)offset - (u32)WTS_WORD_REGISTER(0);

	if (!stack->registers)
		return 0;
	if (reg < WTS_MAX_REGISTERS)
		return stack->registers[array_index_nospec(reg, WTS_MAX_REGISTERS)];
	if (!wts_window_move(&stack->window, address, stack->refs))
		return 0;
	return wts_arch_read_word(stack->window.bytes + (address - stack->window.start));
}

const struct wts_pattern *wts_patterns_find(const struct wts_patterns *patterns, u64 owner,
					    u64 version, u64 ip, struct wts_stack_view *stack)
{
	const struct wts_pattern *pattern = look_up(patterns, owner, version, ip);
	unsigned long sp = stack->sp, skew = sp - stack->window.start, size = stack->window.size;
	const void *bytes = stack->window.bytes;
	const struct wts_word *word, *end;

	if (!pattern || sp % 8)
		return NULL;
	for (word = pattern->words, end = word + pattern->nr_words; word < end; word++) {
		unsigned long at = skew + word->offset;
		u64 value;
		u32 n;

		if (likely(at < size)) {
			value = wts_arch_read_word(bytes + at);
		} else {
			value = read_elsewhere(stack, word->offset);
			skew = sp - stack->window.start;
			size = stack->window.size;
			bytes = stack->window.bytes;
		}
		if (unlikely(!value)) {
			pattern = NULL;
			break;
		}
		value -= sp & word->relative;
		if (likely(value == word->value))
			continue;
		n = word - pattern->words;
		pattern = look_up(patterns, (unsigned long)pattern, n, branch_value(value));
		if (!pattern)
			break;
		word = pattern->words + n;
		end = pattern->words + pattern->nr_words;
	}
	if (stack->window.page)
		put_page(stack->window.page);
	return pattern;
}
