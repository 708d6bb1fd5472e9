// SPDX-License-Identifier: GPL-2.0
#include "sample/patterns.h"

#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "base/compat.h"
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
	u32 room_to_forget = nr_words ? 0 : PAGE_SIZE;
	int error = -ENOSPC;

	if (atomic_add_return(size, &patterns->bytes) <= WTS_MAX_PATTERN_BYTES + room_to_forget) {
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

	for (i = 0; i < 1U << patterns->bits && patterns->count; i++) {
		while (patterns->buckets[i]) {
			struct wts_pattern *pattern = patterns->buckets[i];

			patterns->buckets[i] = pattern->next;
			patterns->count--;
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

static __always_inline struct wts_pattern **bucket(const struct wts_patterns *patterns, u64 owner,
						   u64 version, u64 value)
{
	u64 mixed = (owner + (version << 40)) * GOLDEN_RATIO_64 + value / WTS_PATTERN_BLOCK;

	return &patterns->buckets[hash_64(mixed, patterns->bits)];
}

/* Return addresses lie close together, so a branch's value is spread over the blocks. */
static __always_inline u64 branch_value(u64 value)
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

/* WTS_MAX_REGISTERS or more for a word of the stack. */
static __always_inline u32 register_of(const struct wts_word *word)
{
	return (u32)word->offset - (u32)WTS_WORD_REGISTER(0);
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

static void find_plain_run(struct wts_pattern *pattern)
{
	u32 n, from = 0;

	pattern->plain_from = pattern->plain_to = 0;
	for (n = 0; n < pattern->nr_words; n++) {
		if (pattern->words[n].relative ||
		    register_of(&pattern->words[n]) < WTS_MAX_REGISTERS) {
			from = n + 1;
		} else if (n + 1 - from > pattern->plain_to - pattern->plain_from) {
			pattern->plain_from = from;
			pattern->plain_to = n + 1;
		}
	}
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
	find_plain_run(pattern);
	patterns->count++;
	pattern->next = *head;
	smp_store_release(head, pattern); /* pairs with look_up() */
}

/* A read that fails must never match, so that the first fault ends a look-up. */
static bool word_is_valid(const struct wts_word *word)
{
	if (word->relative ? word->relative != -1 || (s64)word->value < 0 :
			     word->value == (word->offset & wts_arch_address_mask()))
		return false;
	return register_of(word) < WTS_MAX_REGISTERS ||
	       (word->offset % 8 == 0 &&
		(u32)word->offset + WTS_MAX_STACK_SIZE < 2 * WTS_MAX_STACK_SIZE);
}

int wts_patterns_offer(struct wts_patterns *patterns, const struct wts_teach *request)
{
	struct wts_pattern *pattern;
	int error = 0;
	u32 n;

	if (wts_in_confidential_guest())
		return -EOPNOTSUPP;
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

/* A user's stack, or with no registers the kernel's. */
struct stack {
	unsigned long sp;
	const u64 *registers;
	u64 mask; /* wts_arch_address_mask() */
	bool is_user; /* a constant, once all is inlined */
};

static __always_inline u64 read_word(const struct stack *stack, const struct wts_word *word)
{
	return stack->is_user ? wts_arch_read_user_word(stack->sp, word->offset) :
				wts_arch_read_word(stack->sp, word->offset);
}

static __always_inline u64 read_address(const struct stack *stack, const struct wts_word *word)
{
	return read_word(stack, word) & stack->mask;
}

/* Both give the first word that differs, with what stands in its place; or the end. */
static __always_inline const struct wts_word *compare_any(const struct wts_word *word,
							  const struct wts_word *end,
							  const struct stack *stack, u64 *found)
{
	for (; word < end; word++) {
		u32 reg = register_of(word);

		if (stack->is_user && reg < WTS_MAX_REGISTERS)
			*found = stack->registers[array_index_nospec(reg, WTS_MAX_REGISTERS)];
		else
			*found = read_word(stack, word);
		*found -= stack->sp & word->relative;
		*found &= stack->mask | word->relative;
		if (*found != word->value)
			break;
	}
	return word;
}

static __always_inline const struct wts_word *compare(const struct wts_pattern *pattern,
						      const struct wts_word *word,
						      const struct stack *stack, u64 *found)
{
	const struct wts_word *end = pattern->words + pattern->plain_from;

	word = compare_any(word, end, stack, found);
	if (word < end)
		return word;
	/* Most of what a recognised sample costs. */
	for (end = pattern->words + pattern->plain_to; word + 4 <= end; word += 4) {
		if (read_address(stack, word) != word[0].value ||
		    read_address(stack, word + 1) != word[1].value ||
		    read_address(stack, word + 2) != word[2].value ||
		    read_address(stack, word + 3) != word[3].value)
			break;
	}
	for (; word < end; word++) {
		*found = read_address(stack, word);
		if (*found != word->value)
			return word;
	}
	return compare_any(word, pattern->words + pattern->nr_words, stack, found);
}

/* A pattern whose id is above most_id is not read. */
static __always_inline const struct wts_pattern *match(const struct wts_patterns *patterns,
						       const struct wts_pattern *pattern,
						       const struct stack *stack, u64 most_id)
{
	u32 n = 0;

	while (pattern && pattern->id <= most_id) {
		u64 found = 0;

		n = compare(pattern, pattern->words + n, stack, &found) - pattern->words;
		if (n == pattern->nr_words)
			return pattern;
		pattern = look_up(patterns, (unsigned long)pattern, n, branch_value(found));
		n++;
	}
	return NULL;
}

u64 wts_patterns_find_user(const struct wts_patterns *patterns, u64 space, u64 unmaps, u64 ip,
			   unsigned long sp, const u64 *registers)
{
	const struct wts_pattern *pattern = look_up(patterns, space, unmaps, ip);
	const struct stack stack = { sp, registers, wts_arch_address_mask(), true };

	if (!pattern || !current->mm)
		return 0;
	pagefault_disable();
	if (sp >= 2 * WTS_MAX_STACK_SIZE && sp % 8 == 0 && wts_arch_begin_user_reads(sp)) {
		pattern = match(patterns, pattern, &stack, U64_MAX);
		wts_arch_end_user_reads();
	} else {
		pattern = NULL;
	}
	pagefault_enable();
	return pattern ? pattern->id : 0;
}

const struct wts_pattern *wts_patterns_find_kernel(const struct wts_patterns *patterns, u64 key,
						   unsigned long sp, unsigned long size)
{
	const struct stack stack = { sp, NULL, wts_arch_address_mask(), false };

	return match(patterns, look_up(patterns, 0, 0, key), &stack, size);
}
