// SPDX-License-Identifier: GPL-2.0
#include "pipeline/patterns.h"

#include "base/memory.h"

/* The module's limit has room for the new patterns while it still holds the old. */
#define GENERATION_BYTES (WTS_MAX_PATTERN_BYTES / 2)
#define PATTERN_OVERHEAD 256
#define MAX_SIGHTINGS 65536

/*
 * From here on, copying a running thread's stack costs more than looking at each nearby pc's rule.
 */
#define DEEP_STACK (16U << 10)

struct space_patterns {
	uint64_t unmaps;
	struct pattern *newest;
};

/* Drops those up to an id. */
static void drop(struct patterns *patterns, struct space_patterns *space, uint64_t last_id)
{
	struct pattern **link = &space->newest;

	while (*link && (*link)->id > last_id)
		link = &(*link)->next;
	while (*link) {
		struct pattern *pattern = *link;

		*link = pattern->next;
		map_remove(&patterns->by_id, pattern->id);
		raw_stack_release(pattern->latest);
		free(pattern);
	}
}

static struct space_patterns *get_space(struct patterns *patterns, uint64_t space_id)
{
	struct map_entry *entry = map_insert(&patterns->by_space, space_id);

	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct space_patterns));
	return entry->pointer;
}

void patterns_unmap(struct patterns *patterns, uint64_t space_id)
{
	struct space_patterns *space = get_space(patterns, space_id);

	drop(patterns, space, UINT64_MAX);
	space->unmaps++;
}

void patterns_remove_space(struct patterns *patterns, uint64_t space_id)
{
	AUTO_FREE struct space_patterns *space = get_space(patterns, space_id);

	drop(patterns, space, UINT64_MAX);
	map_remove(&patterns->by_space, space_id);
}

void patterns_clear(struct patterns *patterns)
{
	map_for_each(entry, &patterns->by_space) {
		drop(patterns, entry->pointer, UINT64_MAX);
		free(entry->pointer);
	}
	map_free(&patterns->by_space);
}

void patterns_deinit(struct patterns *patterns)
{
	patterns_clear(patterns);
	map_free(&patterns->by_id);
	map_free(&patterns->sightings);
	vec_free(&patterns->witness.words);
}

/* Samples with the patterns just forgotten may still be in the ring, so those before them go. */
static bool start_generation(struct patterns *patterns)
{
	if (patterns->teach(patterns->context, &(struct wts_teach){}))
		return false;
	map_for_each(entry, &patterns->by_space)
		drop(patterns, entry->pointer, patterns->last_forgotten_id);
	map_free(&patterns->sightings);
	patterns->last_forgotten_id = patterns->last_id;
	patterns->bytes = 0;
	return true;
}

static void teach(struct patterns *patterns, uint64_t space_id, struct space_patterns *space,
		  const struct walk *walk, uint64_t pc)
{
	const struct witness *witness = &patterns->witness;
	struct wts_teach request = {
		.nr_words = witness->words.count,
		.words = (uintptr_t)witness->words.items,
		.id = patterns->last_id + 1,
		.space = space_id,
		.unmaps = space->unmaps,
		.first_ip = witness->first_pc,
		.last_ip = witness->last_pc,
	};
	struct pattern *pattern;

	if ((patterns->bytes > GENERATION_BYTES && !start_generation(patterns)) ||
	    patterns->teach(patterns->context, &request))
		return;
	patterns->bytes += PATTERN_OVERHEAD + request.nr_words * sizeof(struct wts_word);
	pattern = xmalloc(sizeof(*pattern) +
			  walk->count * (sizeof(*pattern->frames) +
					 (walk->offsets ? sizeof(*walk->offsets) : 0)));
	*pattern = (struct pattern){
		.next = space->newest,
		.id = ++patterns->last_id,
		.space = space_id,
		.bias = pc - walk->frames[0].address,
		.end = walk->end,
		.depth = walk->count,
	};
	for (size_t i = 0; i < walk->count; i++)
		pattern->frames[i] = raw_frame_of(&walk->frames[i]);
	if (walk->offsets)
		pattern->offsets = memcpy(pattern->frames + walk->count, walk->offsets,
					  walk->count * sizeof(*walk->offsets));
	space->newest = map_insert(&patterns->by_id, pattern->id)->pointer = pattern;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash ^= value;
	return (hash << 27 | hash >> 37) * 0x9e3779b97f4a7c15ULL;
}

void patterns_consider(struct patterns *patterns, struct unwinder *unwinder, uint64_t space_id,
		       struct space *space, const struct snapshot *snapshot,
		       const struct walk *walk, bool is_running)
{
	bool widen = is_running && walk->stack_used > DEEP_STACK;
	uint64_t pc = snapshot->regs[DWARF_PC], hash, seen;
	struct space_patterns *known;

	/*
	 * The pc of a running thread seldom comes back, so most of those would be taught in vain.
	 */
	if (!patterns->teach || (is_running && !widen) || walk->has_jit ||
	    walk_end_mark(walk->end) != WALK_COMPLETE)
		return;
	known = get_space(patterns, space_id);
	hash = mix(mix(mix(space_id << 32, known->unmaps), walk->stack_used),
		   widen ? pc / WTS_PATTERN_BLOCK : pc);
	for (size_t i = 1; i < walk->count; i++)
		hash = mix(hash, walk->frames[i].address);
	if (patterns->sightings.count > MAX_SIGHTINGS)
		map_free(&patterns->sightings);
	seen = ++map_insert(&patterns->sightings, hash)->value;

	/*
	 * At the 2nd sighting; and in case the module did not take it, the 32nd, 512th and so on.
	 */
	if ((seen & (seen - 1)) || __builtin_ctzll(seen) % 4 != 1)
		return;
	if (witness_take(&patterns->witness, unwinder, space, snapshot, walk, widen))
		teach(patterns, space_id, known, walk, pc);
}
