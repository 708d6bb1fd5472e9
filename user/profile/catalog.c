// SPDX-License-Identifier: GPL-2.0
#include "profile/catalog.h"

#include "base/memory.h"

/* What an intern table spends on an entry beside its bytes. */
#define ENTRY_OVERHEAD 32

void catalog_init(struct catalog *catalog)
{
	*catalog = (struct catalog){};
	intern_add(&catalog->strings, "", 0, NULL);
	intern_add(&catalog->stacks, "", 0, NULL);
}

void catalog_free(struct catalog *catalog)
{
	intern_free(&catalog->strings);
	intern_free(&catalog->frames);
	intern_free(&catalog->stacks);
}

uint32_t catalog_add_string(struct catalog *catalog, const char *text)
{
	if (!text || !*text)
		return CATALOG_NO_STRING;
	return intern_add(&catalog->strings, text, strnlen(text, FEED_MAX_STRING), NULL);
}

uint32_t catalog_add_frame(struct catalog *catalog, const struct feed_frame *frame)
{
	struct catalog_frame entry = {
		/* No kernel address may reach a file. */
		.address = frame->flags & FRAME_KERNEL ? 0 : frame->address,
		.line = frame->line,
		.flags = frame->flags & FRAME_FLAGS,
	};

	entry.name = catalog_add_string(catalog, frame->name);
	entry.file = catalog_add_string(catalog, frame->file);
	entry.module = catalog_add_string(catalog, frame->module);
	entry.build_id = catalog_add_string(catalog, frame->build_id);
	return intern_add(&catalog->frames, &entry, sizeof(entry), NULL);
}

uint32_t catalog_add_stack(struct catalog *catalog, const uint32_t *frames, size_t depth)
{
	static const struct feed_frame cut = { .name = "[truncated]", .flags = FRAME_PSEUDO };
	AUTO_FREE uint32_t *inner = NULL;

	if (!depth)
		return FEED_EMPTY_STACK;
	if (depth > FEED_MAX_DEPTH) {
		inner = xmemdup(frames + depth - FEED_MAX_DEPTH, FEED_MAX_DEPTH * sizeof(*frames));
		inner[0] = catalog_add_frame(catalog, &cut);
		frames = inner;
		depth = FEED_MAX_DEPTH;
	}
	return intern_add(&catalog->stacks, frames, depth * sizeof(*frames), NULL);
}

uint32_t catalog_import_stack(struct catalog *catalog, const struct catalog *from, uint32_t id)
{
	struct catalog_stack stack = catalog_stack(from, id);
	AUTO_FREE uint32_t *frames = xcalloc(stack.depth, sizeof(*frames));

	for (size_t i = 0; i < stack.depth; i++) {
		const struct catalog_frame *old = catalog_frame(from, stack.frames[i]);
		struct feed_frame frame = {
			.name = catalog_string(from, old->name),
			.file = catalog_string(from, old->file),
			.module = catalog_string(from, old->module),
			.build_id = catalog_string(from, old->build_id),
			.address = old->address,
			.line = old->line,
			.flags = old->flags,
		};

		frames[i] = catalog_add_frame(catalog, &frame);
	}
	return catalog_add_stack(catalog, frames, stack.depth);
}

static size_t table_size(const struct intern *table)
{
	return table->bytes + intern_count(table) * ENTRY_OVERHEAD;
}

size_t catalog_size(const struct catalog *catalog)
{
	return table_size(&catalog->strings) + table_size(&catalog->frames) +
	       table_size(&catalog->stacks);
}
