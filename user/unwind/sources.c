// SPDX-License-Identifier: GPL-2.0
#include "base/memory.h"
#include "elf/cache.h"
#include "unwind/arch.h"
#include "unwind/cfi.h"
#include "unwind/frame_table.h"
#include "unwind/go.h"
#include "unwind/row_cache.h"
#include "unwind/sources.h"

struct sources {
	struct object *object;
	uint64_t charged; /* for @eh_rows; the tables count their own memory */
	struct frame_table *eh_frame;
	struct frame_table *debug_frame;
	struct golang *go;
	struct sections *go_file; /* which @go borrows */
	struct row_cache eh_rows;
	bool tried_debug_frame;
	bool tried_go;
};

static void destroy_sources(void *data)
{
	struct sources *sources = data;

	frame_table_destroy(sources->eh_frame);
	frame_table_destroy(sources->debug_frame);
	free(sources->go);
	sections_destroy(sources->go_file);
	row_cache_deinit(&sources->eh_rows);
	cache_charge(&sources->charged, 0);
	free(sources);
}

/* Follow it with put_sources(). */
static struct sources *take_sources(struct object *object)
{
	struct sources *sources = cache_take(&object->unwind);

	if (!sources) {
		sources = xcalloc(1, sizeof(*sources));
		sources->object = object;
		sources->eh_frame = frame_table_load_eh(object);
	}
	return sources;
}

static void put_sources(struct sources *sources)
{
	if (!cache_charge(&sources->charged, sources->eh_rows.rows.capacity * sizeof(struct row)))
		row_cache_deinit(&sources->eh_rows);
	cache_put(&sources->object->unwind, sources, destroy_sources);
}

static struct frame_table *get_debug_frame(struct sources *sources)
{
	if (!sources->tried_debug_frame)
		sources->debug_frame = frame_table_load_debug(sources->object);
	sources->tried_debug_frame = true;
	return sources->debug_frame;
}

static struct golang *get_go(struct sources *sources)
{
	struct sections *file;

	if (sources->tried_go)
		return sources->go;
	sources->tried_go = true;
	file = object_open_sections(sources->object);
	sources->go = golang_create(file);
	if (sources->go)
		sources->go_file = file;
	else
		sections_destroy(file);
	return sources->go;
}

bool sources_find_fde(struct object *object, uint64_t address, struct fde *fde)
{
	struct sources *sources = take_sources(object);
	bool found = frame_table_find(sources->eh_frame, object, address, fde) ||
		     frame_table_find(get_debug_frame(sources), object, address, fde);

	put_sources(sources);
	return found;
}

static bool rule_from_table(const struct frame_table *table, const struct object *object,
			    uint64_t address, struct rule *rule, uint64_t *end)
{
	struct fde fde;
	bool found;

	if (!frame_table_find(table, object, address, &fde))
		return false;
	found = cfi_rule(&fde, address, rule, end);
	fde_deinit(&fde);
	return found;
}

static bool rule_from_eh_frame(struct sources *sources, uint64_t address, struct rule *rule)
{
	uint64_t end;

	if (row_cache_find(&sources->eh_rows, address, rule))
		return true;
	if (!rule_from_table(sources->eh_frame, sources->object, address, rule, &end))
		return false;
	row_cache_add(&sources->eh_rows, &(struct row){ address, end, *rule });
	return true;
}

/*
 * Go's own table comes before its .debug_frame, which is made from it: it also says where stacks
 * begin, is not compressed, and is still there after `-s -w`.
 */
static bool rule_from_tables(struct object *object, uint64_t pc, bool interrupted,
			     struct rule *rule)
{
	uint64_t address = pc - !interrupted, end;
	struct sources *sources = take_sources(object);
	bool found = rule_from_eh_frame(sources, address, rule) ||
		     go_table_rule(get_go(sources), object, pc, interrupted, rule) ||
		     rule_from_table(get_debug_frame(sources), object, address, rule, &end);

	put_sources(sources);
	return found;
}

/* A runtime plants the return address of a stack's first function without making a call. */
static bool needs_no_call(const struct rule *rule)
{
	return rule->kind == RULE_OUTERMOST || rule->flags & RULE_TRAMPOLINE;
}

struct rule rule_find(struct object *object, uint64_t pc, bool interrupted)
{
	struct rule rule = { .kind = RULE_NONE };
	struct code_site site;
	bool found;

	if (object->is_32bit)
		return rule;
	code_site_init(&site, object, pc, interrupted);
	found = rule_from_tables(object, pc, interrupted, &rule);
	if (found && rule.flags & RULE_TRAMPOLINE)
		return rule;
	if (arch_is_trampoline(&site)) {
		rule_clear(&rule);
		arch_trampoline_rule(&site, &rule);
		return rule;
	}
	if (!interrupted && !(found && needs_no_call(&rule)) && !arch_follows_call(&site)) {
		rule_clear(&rule);
		rule.kind = RULE_NOT_A_RETURN;
		return rule;
	}
	if (!found)
		arch_infer_rule(&site, &rule);
	arch_note_clone(&site, &rule);
	return rule;
}
