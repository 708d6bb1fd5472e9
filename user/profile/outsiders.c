// SPDX-License-Identifier: GPL-2.0
#include "profile/outsiders.h"

#include "base/memory.h"
#include "base/text.h"

static const char *keep(struct outsiders *outsiders, const char *text)
{
	AUTO_FREE char *clean = text_clean(text ?: "");

	return intern_data(&outsiders->texts, intern_string(&outsiders->texts, clean));
}

static void add(struct outsiders *outsiders, struct composer *composer, const struct thread *thread)
{
	const struct thread *holder = thread_live_holder(thread);
	const char *name = keep(outsiders, tables_thread_name(thread->name));
	const char *other = thread_other_name(thread);
	struct view_outsider outsider = {
		.thread = { .name = name, .label = name, .pid = thread->pid, .tid = thread->tid },
		.wait = { .stack = compose_unfiltered(composer, thread),
			  .object = keep(outsiders, thread->now.object),
			  .link = thread->now.link,
			  .holder_name = other ? keep(outsiders, tables_thread_name(other)) : "",
			  .holder_tid = holder ? holder->tid : 0,
			  .key = thread->slot + 1ULL,
			  .holder_key = holder ? holder->slot + 1ULL : 0 },
	};

	vec_push(&outsiders->list, outsider);
}

void outsiders_follow(struct outsiders *outsiders, struct composer *composer,
		      const struct thread *waiter, uint64_t end)
{
	const struct thread *thread = thread_live_holder(waiter);

	if (!thread || end != composer->tables->last_end)
		return;
	if (end != outsiders->end)
		outsiders_free(outsiders);
	outsiders->end = end;
	for (; thread && !map_find(&outsiders->visited, thread->slot);
	     thread = thread_live_holder(thread)) {
		map_add(&outsiders->visited, thread->slot);
		if (thread->outside)
			add(outsiders, composer, thread);
	}
}

void outsiders_publish(const struct outsiders *outsiders, struct view *view)
{
	view->outsiders = outsiders->list.items;
	view->outsider_count = outsiders->end == view->last_tick + 1 ? outsiders->list.count : 0;
}

void outsiders_free(struct outsiders *outsiders)
{
	vec_free(&outsiders->list);
	map_free(&outsiders->visited);
	intern_free(&outsiders->texts);
	outsiders->end = 0;
}
