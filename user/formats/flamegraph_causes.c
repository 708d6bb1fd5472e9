// SPDX-License-Identifier: GPL-2.0
#include "formats/flamegraph_causes.h"

#include "base/memory.h"
#include "formats/json.h"
#include "profile/causes.h"

/* A path is its cause, and then the link, name and 1 if outside, of each actor after the waiter. */
static int64_t find_path(struct causes *causes, struct intern *paths, struct intern *names,
			 uint32_t stack)
{
	const struct verdict *verdict = &causes->verdicts[stack];
	const struct view_hop *hops = causes->view->stacks[stack].hops;
	VEC(uint32_t) path = {};
	uint32_t id;

	if (verdict->cause == CAUSE_NONE)
		return -1;
	vec_push(&path, verdict->cause);
	for (uint32_t i = 1; i < verdict->actors; i++) {
		vec_push(&path, hops[i].link);
		vec_push(&path, intern_string(names, causes_name(causes, hops[i].name)));
		vec_push(&path, hops[i].outside);
	}
	id = intern_add(paths, path.items, path.count * sizeof(*path.items), NULL);
	vec_free(&path);
	return id;
}

static void write_paths(const struct intern *paths, FILE *out)
{
	fputs(",\"paths\":[", out);
	for (uint32_t id = 0; id < intern_count(paths); id++) {
		const uint32_t *path = intern_data(paths, id);

		fprintf(out, "%s[", json_comma(id));
		for (size_t i = 0; i < intern_size(paths, id) / sizeof(*path); i++)
			fprintf(out, "%s%u", json_comma(i), path[i]);
		putc(']', out);
	}
	putc(']', out);
}

void flamegraph_write_causes(const struct view *view, const uint32_t *stacks, size_t count,
			     FILE *out)
{
	struct intern paths = {}, names = {};
	json_column of_sample = {};
	struct causes causes;

	causes_init(&causes, view);
	for (size_t i = 0; i < count; i++)
		vec_push(&of_sample, find_path(&causes, &paths, &names, stacks[i]));
	json_numbers(out, ",\n\"causes\":{\"ofSample\":", &of_sample);
	write_paths(&paths, out);
	json_strings(out, ",\"names\":", &names);
	for (int link = 0; link < LINK_COUNT; link++)
		json_string(out, link ? "," : ",\"links\":[", link_words(link));
	fputs("],\"list\":[", out);
	vec_for_each(cause, &causes.list) {
		json_string(out, cause == causes.list.items ? "[" : ",[", cause->title);
		fprintf(out, ",%d,%d]", cause->group, cause->is_thread);
	}
	fprintf(out, "],\"followed\":%d}", view->session->blame);
	causes_deinit(&causes);
	intern_free(&paths);
	intern_free(&names);
}
