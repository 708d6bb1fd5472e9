// SPDX-License-Identifier: GPL-2.0
#include "symbols/symbols.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/vec.h"
#include "elf/cache.h"
#include "symbols/binary.h"
#include "symbols/doubt.h"
#include "symbols/perfmap.h"

#define MAX_GAPS 64
#define MAX_AWAITED (1 << 18) /* addresses, of all processes */
#define LOOK_AGAIN_MS 1000

/* One process's anonymous code that has no name so far. */
struct awaited {
	struct object *object;
	struct map addresses;
	uint64_t version; /* of the perf map, when they were all last looked up */
};

typedef VEC(struct symbols_gap) gap_list;

struct symbols {
	struct symbols_options options;
	struct downloader *downloader;
	struct chain chain;
	VEC(char *) strings; /* the last chain's own copies: their sources may leave the cache */
	gap_list gaps, doubts;
	uint64_t doubt_bits;
	struct map awaited; /* by the object's id */
	size_t awaited_count;
	uint64_t look_again_ms;
	uint64_t time_ns;
};

struct symbols *symbols_create(const struct symbols_options *options)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));

	symbols->options = *options;
	symbols->downloader = downloader_create();
	symbols->time_ns = UINT64_MAX;
	return symbols;
}

void symbols_set_time(struct symbols *symbols, uint64_t time_ns)
{
	symbols->time_ns = time_ns;
}

/* Takes over @text. */
static const char *keep(struct symbols *symbols, char *text)
{
	vec_push(&symbols->strings, text);
	return text;
}

static void forget_chain(struct symbols *symbols)
{
	vec_for_each(text, &symbols->strings)
		free(*text);
	symbols->strings.count = 0;
	symbols->chain.count = 0;
}

static void copy_strings(struct symbols *symbols)
{
	for (size_t i = 0; i < symbols->chain.count; i++) {
		struct symbol_frame *frame = &symbols->chain.frames[i];

		if (frame->name)
			frame->name = keep(symbols, xstrdup(frame->name));
		if (frame->file)
			frame->file = keep(symbols, xstrdup(frame->file));
	}
}

static void free_awaited(struct symbols *symbols, struct awaited *awaited)
{
	symbols->awaited_count -= awaited->addresses.count;
	map_free(&awaited->addresses);
	object_put(awaited->object);
	free(awaited);
}

static void free_gaps(gap_list *gaps)
{
	vec_for_each(gap, gaps)
		free((char *)gap->path);
	vec_free(gaps);
}

void symbols_destroy(struct symbols *symbols)
{
	if (!symbols)
		return;
	free_gaps(&symbols->gaps);
	free_gaps(&symbols->doubts);
	map_for_each(entry, &symbols->awaited)
		free_awaited(symbols, entry->pointer);
	map_free(&symbols->awaited);
	downloader_destroy(symbols->downloader);
	forget_chain(symbols);
	vec_free(&symbols->strings);
	free(symbols);
}

static void note_gap(gap_list *gaps, const char *path, const char *advice, uint64_t unnamed)
{
	vec_for_each(gap, gaps) {
		if (!strcmp(gap->path, path)) {
			gap->advice = advice;
			gap->addresses += unnamed;
			return;
		}
	}
	if (gaps->count < MAX_GAPS)
		vec_push(gaps, (struct symbols_gap){ xstrdup(path), advice, unnamed });
}

static void note_doubt(struct symbols *symbols, const char *path, enum doubt doubt)
{
	symbols->doubt_bits |= 1U << doubt;
	note_gap(&symbols->doubts, path, doubt_advice(doubt), 1);
}

static const char *advice_for(const struct object *object)
{
	if (object->kind == OBJECT_OPAQUE)
		return "unreadable or not ELF, so it has no names";
	if (object_is_glibc(object))
		return "some functions have no symbol; install libc6-dbg or glibc-debuginfo";
	return "some functions have no symbol; install its -dbgsym or -debuginfo package, or set DEBUGINFOD_URLS";
}

static char *offset_name(const struct object *object, uint64_t address)
{
	if (object->file_base)
		return xasprintf("%s[0x%" PRIx64 "]+0x%" PRIx64, object->name, object->file_base,
				 address);
	return xasprintf("%s+0x%" PRIx64, object->name, address);
}

/* Follow it with cache_put(). */
static struct perfmap *take_map(struct object *object)
{
	return cache_take(&object->symbols) ?: perfmap_create(object->pid, object->uid);
}

static void note_jit_gap(struct symbols *symbols, const struct object *object,
			 const struct perfmap *map, uint64_t unnamed)
{
	const char *advice = perfmap_advice(map) ?: object->map_advice;

	if (advice)
		note_gap(&symbols->gaps, perfmap_path(map), advice, unnamed);
	else
		note_gap(
			&symbols->gaps, object->path,
			"generated code has no names, and its generator is not known to have a way to give them",
			unnamed);
}

static void await_name(struct symbols *symbols, struct object *object, uint64_t address)
{
	struct map_entry *entry = map_insert(&symbols->awaited, object->id);
	struct awaited *awaited = entry->pointer;

	if (!awaited) {
		entry->pointer = awaited = xcalloc(1, sizeof(*awaited));
		awaited->object = object_get(object);
	}
	if (!map_find(&awaited->addresses, address)) {
		map_add(&awaited->addresses, address);
		symbols->awaited_count++;
	}
}

static void resolve_jit(struct symbols *symbols, struct object *object, uint64_t address)
{
	struct perfmap *map = take_map(object);
	AUTO_FREE char *candidates = NULL;
	const char *name;

	perfmap_refresh_if_due(map, object->root);
	if (perfmap_was_reused(map, address)) {
		note_doubt(symbols, perfmap_path(map), DOUBT_MAP_REUSED);
		candidates = perfmap_candidates(map, address, symbols->time_ns);
	}
	name = candidates ?: perfmap_find(map, address);
	chain_push(&symbols->chain, name, NULL, 0);
	symbols->chain.frames[0].is_one_of = candidates;
	if (!name && symbols->awaited_count < MAX_AWAITED)
		await_name(symbols, object, address);
	else if (!name)
		note_jit_gap(symbols, object, map, 1);
	copy_strings(symbols);
	cache_put(&object->symbols, map, perfmap_destroy);
}

static void look_again(struct symbols *symbols, struct awaited *awaited, bool is_last,
		       symbols_late_fn *found, void *context)
{
	struct object *object = awaited->object;
	struct perfmap *map = take_map(object);
	struct map left = {};

	if (is_last)
		perfmap_expect_no_more(map);
	(is_last ? perfmap_refresh : perfmap_refresh_if_due)(map, object->root);
	if (awaited->version != perfmap_version(map)) {
		awaited->version = perfmap_version(map);
		map_for_each(entry, &awaited->addresses) {
			AUTO_FREE char *candidates = perfmap_candidates(map, entry->key, 0);
			const char *name = candidates ?: perfmap_find(map, entry->key);
			AUTO_FREE char *was = name ? offset_name(object, entry->key) : NULL;

			if (!name) {
				map_add(&left, entry->key);
				continue;
			}
			found(context, object, was, name);
			note_doubt(symbols, perfmap_path(map), DOUBT_MAP_LATE);
		}
		symbols->awaited_count -= awaited->addresses.count - left.count;
		map_free(&awaited->addresses);
		awaited->addresses = left;
	}
	if (is_last && awaited->addresses.count)
		note_jit_gap(symbols, object, map, awaited->addresses.count);
	cache_put(&object->symbols, map, perfmap_destroy);
}

void symbols_look_again(struct symbols *symbols, bool is_last, symbols_late_fn *found,
			void *context)
{
	struct map left = {};
	bool is_due;

	if (!symbols->awaited.count)
		return;
	is_due = clock_now_ms() >= symbols->look_again_ms;
	map_for_each(entry, &symbols->awaited) {
		struct awaited *awaited = entry->pointer;
		bool is_over = is_last || object_is_abandoned(awaited->object);

		if (is_over || is_due)
			look_again(symbols, awaited, is_over, found, context);
		if (is_over || !awaited->addresses.count)
			free_awaited(symbols, awaited);
		else
			map_add(&left, entry->key)->pointer = awaited;
	}
	map_free(&symbols->awaited);
	symbols->awaited = left;
	if (is_due)
		symbols->look_again_ms = clock_now_ms() + LOOK_AGAIN_MS;
}

static void resolve_elf(struct symbols *symbols, struct object *object, uint64_t address)
{
	struct binary *binary = cache_take(&object->symbols);
	struct symbol_frame *outer;
	struct binary_result found;

	if (!binary)
		binary = binary_create(object);
	found = binary_find(binary, address, &symbols->options, symbols->downloader,
			    &symbols->chain);
	outer = &symbols->chain.frames[symbols->chain.count - 1];
	/* What follows an "@" is a symbol version. */
	if (outer->name && (found.is_stub || strchr(outer->name, '@')))
		outer->name =
			keep(symbols, xasprintf("%.*s%s", 1 + (int)strcspn(outer->name + 1, "@"),
						outer->name, found.is_stub ? "@plt" : ""));
	if (found.may_be_twin)
		note_doubt(symbols, object->path, DOUBT_FOLDED);
	if (found.problem)
		note_gap(&symbols->gaps, object->path, found.problem, !outer->name);
	else if (!outer->name && !found.is_stub && object->kind != OBJECT_VDSO &&
		 !found.has_debug_file)
		note_gap(&symbols->gaps, object->path, advice_for(object), true);
	copy_strings(symbols);
	cache_put(&object->symbols, binary, binary_destroy);
}

size_t symbols_resolve(struct symbols *symbols, struct object *object, uint64_t address,
		       const struct symbol_frame **frames)
{
	struct chain *chain = &symbols->chain;

	forget_chain(symbols);
	if (object->kind == OBJECT_JIT) {
		resolve_jit(symbols, object, address);
	} else if (object->kind == OBJECT_OPAQUE) {
		chain_push(chain, NULL, NULL, 0);
		/* A 32-bit process's vDSO is no file that anyone could mend. */
		if (strcmp(object->path, "[vdso]") != 0)
			note_gap(&symbols->gaps, object->path, advice_for(object), true);
	} else {
		resolve_elf(symbols, object, address);
	}
	chain_finish(chain);
	if (!chain->frames[0].name) {
		chain->frames[0].name = keep(symbols, offset_name(object, address));
		chain->frames[0].unnamed = true;
	}
	*frames = chain->frames;
	return symbols->options.inlines ? chain->count : 1;
}

/* That is the program's own code, and a runtime's many stripped files must not crowd it out. */
static bool is_perf_map(const struct symbols_gap *gap)
{
	return !strncmp(gap->path, PERFMAP_PREFIX, strlen(PERFMAP_PREFIX));
}

static int compare_gaps(const void *left, const void *right)
{
	const struct symbols_gap *a = left, *b = right;

	return COMPARE(is_perf_map(b), is_perf_map(a))	   ?:
		       COMPARE(b->addresses, a->addresses) ?:
							     strcmp(a->path, b->path);
}

size_t symbols_gaps(struct symbols *symbols, const struct symbols_gap **gaps)
{
	vec_sort(&symbols->gaps, compare_gaps);
	*gaps = symbols->gaps.items;
	return symbols->gaps.count;
}

size_t symbols_doubts(const struct symbols *symbols, const struct symbols_gap **doubts)
{
	*doubts = symbols->doubts.items;
	return symbols->doubts.count;
}

uint64_t symbols_doubt_bits(const struct symbols *symbols)
{
	return symbols->doubt_bits;
}
