// SPDX-License-Identifier: GPL-2.0
#include "profile/places.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"

/* At twice this many entries, the lighter half is dropped. */
#define KEPT_PLACES 32768

/* Far more than the descriptors that are named in one wait. */
#define MAX_MEMBERS 64

/* Interned up to the end of its text. It has no padding before that. */
struct key {
	const char *thread_name;
	uint32_t stack, held;
	struct wait_place place;
};

static void add(struct places *places, const struct key *key, uint64_t ticks)
{
	size_t size = offsetof(struct key, place.text) + strlen(key->place.text);
	bool added;
	uint32_t id = intern_add(&places->keys, key, size, &added);

	if (added) {
		char *text =
			(char *)intern_data(&places->keys, id) + offsetof(struct key, place.text);

		vec_push(&places->list,
			 (struct view_place){ text, key->thread_name, key->place.kind, key->stack,
					      key->held, 0 });
	}
	places->list.items[id].ticks += ticks;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct view_place *a = left, *b = right;

	return COMPARE(b->ticks, a->ticks)		      ?:
		       strcmp(a->text, b->text)		      ?:
		       strcmp(a->thread_name, b->thread_name) ?:
		       COMPARE(a->stack, b->stack)	      ?:
								COMPARE(a->held, b->held);
}

static __attribute__((cold)) void prune(struct places *places)
{
	struct places old = *places;

	*places = (struct places){ .dropped_ticks = old.dropped_ticks };
	vec_sort(&old.list, heaviest_first);
	vec_for_each(entry, &old.list) {
		struct key key;

		if (places->list.count == KEPT_PLACES) {
			places->dropped_ticks += entry->ticks;
			continue;
		}
		key = (struct key){
			entry->thread_name, entry->stack, entry->held, { entry->kind, "" }
		};
		snprintf(key.place.text, sizeof(key.place.text), "%s", entry->text);
		add(places, &key, entry->ticks);
	}
	places_free(&old);
}

static void count(struct places *places, struct key *key, uint64_t ticks)
{
	const char *at = key->place.text;

	while (*at >= ' ' && *at <= '~')
		at++;
	if (*at)
		text_clean_in_place(key->place.text);
	if (places->list.count == 2 * (size_t)KEPT_PLACES)
		prune(places);
	add(places, key, ticks);
}

/* Whether @place is one of the first @count in @object too, as two connections to one peer are. */
static bool is_repeated(const struct wait_place *place, size_t count, const char *object,
			const char *syscall)
{
	struct wait_place earlier;

	while (count-- && place_next(&object, syscall, &earlier))
		if (strcmp(earlier.text, place->text) == 0)
			return true;
	return false;
}

void places_count(struct places *places, const struct tables *tables, uint32_t thread,
		  const struct view_span *span, const char *limit, bool held)
{
	const struct view_stack *stack = &tables->stacks.items[span->stack];
	const char *rest = thread_states[stack->state].blocked ? span->object : NULL;
	struct key key;

	key.thread_name = tables->threads.items[thread].name;
	key.stack = span->stack;
	key.held = held;
	if (limit) {
		key.place.kind = stack->state == STATE_THROTTLED ? PLACE_CGROUP : PLACE_CPUS;
		snprintf(key.place.text, sizeof(key.place.text), "%s", limit);
		count(places, &key, span->ticks);
	}
	for (size_t i = 0; i < MAX_MEMBERS && place_next(&rest, stack->syscall, &key.place); i++)
		if (key.place.kind != PLACE_LISTENER && key.place.kind != PLACE_OTHER &&
		    !is_repeated(&key.place, i, span->object, stack->syscall))
			count(places, &key, span->ticks);
}

void places_publish(const struct places *places, struct view *view)
{
	view->places = places->list.items;
	view->place_count = places->list.count;
	view->dropped_place_ticks = places->dropped_ticks;
}

void places_free(struct places *places)
{
	intern_free(&places->keys);
	vec_free(&places->list);
	places->dropped_ticks = 0;
}
