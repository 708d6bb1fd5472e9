// SPDX-License-Identifier: GPL-2.0
#include "pipeline/tick_order.h"

#include "base/memory.h"

static int compare_events(const void *left, const void *right)
{
	const struct tick_event *a = left, *b = right;

	return COMPARE(a->tick, b->tick) ?: COMPARE(a->sequence, b->sequence);
}

static void sort(struct tick_order *order)
{
	for (size_t i = 0; i < order->pending.count; i++)
		order->pending.items[i].sequence = i;
	vec_sort(&order->pending, compare_events);
	order->unsorted = false;
}

struct batch *tick_order_take(struct tick_order *order, uint64_t settled)
{
	struct tick_event *events = order->pending.items;
	struct batch *batch;
	size_t count = 0, text_bytes = 0;

	if (order->unsorted)
		sort(order);
	for (; count < order->pending.count && events[count].tick < settled; count++) {
		if (events[count].kind == EVENT_SAMPLE && events[count].sample.wait_object)
			text_bytes += strlen(events[count].sample.wait_object) + 1;
		else if (events[count].kind == EVENT_PROCESS && events[count].process.title)
			text_bytes += strlen(events[count].process.title) + 1;
	}

	batch = xmalloc(sizeof(*batch) + count * sizeof(*events));
	*batch = (struct batch){ .settled = settled, .count = count };
	batch->bytes = sizeof(*batch) + count * sizeof(*events) + text_bytes;
	order->taken = settled;
	if (count) {
		order->pending.count -= count;
		memcpy(batch->events, events, count * sizeof(*events));
		memmove(events, events + count, order->pending.count * sizeof(*events));
	}
	return batch;
}

void tick_order_free(struct tick_order *order)
{
	vec_for_each(event, &order->pending) {
		if (event->kind == EVENT_SAMPLE)
			event_sample_free(&event->sample);
		else if (event->kind == EVENT_LINK)
			free(event->link);
		else if (event->kind == EVENT_WAKE)
			free(event->wake);
		else if (event->kind == EVENT_PROCESS)
			free(event->process.title);
	}
	vec_free(&order->pending);
}
