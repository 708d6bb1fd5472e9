// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/blobs.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "base/memory.h"
#include "runtimes/hotspot/turnover.h"

#define MAX_HEAPS 8
#define MAX_HOPS 64 /* pieces of a segment map that are read to find one blob */
#define FREE_SEGMENT 0xff
#define MAX_BLOB_SIZE (64U << 20)
#define MAX_FRAME_WORDS (1U << 17)
#define MAX_PCS_SIZE (4U << 20)
#define MAX_BLOB_NAME 96

/* By the blob's name, in any case. */
static const struct {
	const char *pattern;
	enum blob_kind kind;
} kinds[] = {
	{ "native nmethod", BLOB_NATIVE },	 { "nmethod", BLOB_COMPILED },
	{ "Interpreter", BLOB_INTERPRETER },	 { "*adapters*", BLOB_ADAPTERS },
	{ "*continuation*", BLOB_CONTINUATION }, { "*upcall*", BLOB_UPCALL },
	{ "*monitorenter*", BLOB_MONITOR },	 { "*complete_monitor_locking*", BLOB_MONITOR },
};

static void free_values(struct map *map)
{
	map_for_each(entry, map)
		free(entry->pointer);
	map_free(map);
}

static void destroy_blob(struct blob *blob)
{
	free_values(&blob->scopes_by_offset);
	free_values(&blob->sites);
	vec_free(&blob->pcs);
	free(blob);
}

void blobs_tidy(struct blobs *blobs)
{
	while (blobs->replaced.count)
		destroy_blob(blobs->replaced.items[--blobs->replaced.count]);
}

void blobs_clear(struct blobs *blobs)
{
	blobs_tidy(blobs);
	vec_for_each(place, &blobs->places)
		destroy_blob(place->blob);
	vec_free(&blobs->places);
	vec_free(&blobs->replaced);
	vec_free(&blobs->heaps);
	blobs->heaps_pass = 0;
}

/* Heaps are only ever added, while the JVM starts. */
static void read_heaps(struct blobs *blobs, struct vm *vm)
{
	uint64_t list, count, data;

	blobs->heaps_pass = vm->reader.pass;
	vm->reader.failed = false;
	list = vm_fetch(vm, 0, CODE_HEAPS);
	count = vm_fetch(vm, list, LIST_LENGTH);
	data = vm_fetch(vm, list, LIST_DATA);
	if (count <= blobs->heaps.count || count > MAX_HEAPS || vm->reader.failed)
		return;
	blobs->heaps.count = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t address = vm_word(vm, data + i * WORD_SIZE);
		uint64_t memory = address + vm_item(vm, HEAP_MEMORY);
		struct code_heap heap;

		heap.start = vm_fetch(vm, memory, RESERVATION_START);
		heap.end = vm_fetch(vm, memory, RESERVATION_END);
		heap.segment_map =
			vm_fetch(vm, address + vm_item(vm, HEAP_SEGMENT_MAP), RESERVATION_START);
		heap.segment_shift = vm_fetch(vm, address, HEAP_SEGMENT_SHIFT);
		if (!vm->reader.failed && heap.segment_map && heap.segment_shift < 16)
			vec_push(&blobs->heaps, heap);
	}
}

static const struct code_heap *known_heap(const struct blobs *blobs, uint64_t pc)
{
	vec_for_each(heap, &blobs->heaps) {
		if (pc >= heap->start && pc < heap->end)
			return heap;
	}
	return NULL;
}

bool blobs_hold(struct blobs *blobs, struct vm *vm, uint64_t pc)
{
	if (!known_heap(blobs, pc) && blobs->heaps_pass != vm->reader.pass)
		read_heaps(blobs, vm);
	return known_heap(blobs, pc);
}

/* The map has a byte for each segment: how many to go back towards its block's first. */
static uint64_t find_block(struct vm *vm, const struct code_heap *heap, uint64_t pc)
{
	uint64_t segment = (pc - heap->start) >> heap->segment_shift;
	uint8_t map[2048];

	for (int hops = 0; hops < MAX_HOPS; hops++) {
		uint64_t first = segment - MIN(segment, sizeof(map) - 1);

		if (!reader_copy(&vm->reader, heap->segment_map + first, map, segment - first + 1))
			return 0;
		while (segment >= first) {
			uint8_t back = map[segment - first];

			if (back == FREE_SEGMENT || back > segment)
				return 0;
			if (!back)
				return heap->start + (segment << heap->segment_shift);
			segment -= back;
		}
	}
	return 0;
}

static uint64_t place_in(const struct vm *vm, const struct copy *copy, enum item base,
			 enum item field)
{
	uint64_t value = vm_pick(vm, copy, field);

	if (vm->layout.items[field].is_address)
		return value;
	return (vm_has(vm, base) ? vm_pick(vm, copy, base) : copy->address) + value;
}

static bool read_pcs(struct blob *blob, struct vm *vm, uint64_t start, uint64_t size)
{
	const uint64_t stride = vm_item(vm, SIZEOF_PC);
	AUTO_FREE uint8_t *bytes = size <= MAX_PCS_SIZE ? xmalloc(size + 1) : NULL;

	if (!bytes || !reader_copy(&vm->reader, start, bytes, size))
		return false;
	for (uint64_t at = 0; at + stride <= size; at += stride) {
		struct described_pc pc = {
			layout_pick(&vm->layout, bytes + at, stride, PC_OFFSET),
			layout_pick(&vm->layout, bytes + at, stride, PC_SCOPE),
		};

		/* The first and the last few only fence the others in. */
		if (pc.scope && pc.offset <= blob->end - blob->code &&
		    (!blob->pcs.count || pc.offset > vec_last(&blob->pcs)->offset))
			vec_push(&blob->pcs, pc);
	}
	return true;
}

static bool read_nmethod(struct blob *blob, struct vm *vm)
{
	struct copy copy;
	uint64_t pcs;

	if (!vm_copy(vm, &copy, blob->start, SIZEOF_NMETHOD))
		return false;
	vm_note(vm, &blob->facts, blob->start, NMETHOD_ID, vm_pick(vm, &copy, NMETHOD_ID));
	blob->method = vm_pick(vm, &copy, NMETHOD_METHOD);
	blob->code = place_in(vm, &copy, NO_ITEM, NMETHOD_CODE);
	if (blob->code < blob->start || blob->code > blob->end)
		return false;
	blob->stubs = blob->end;
	if (blob->kind == BLOB_NATIVE)
		return true;
	blob->stubs = MIN(place_in(vm, &copy, NO_ITEM, NMETHOD_STUBS), blob->end);
	blob->deopt_handlers[0] = place_in(vm, &copy, NO_ITEM, NMETHOD_DEOPT);
	blob->deopt_handlers[1] = place_in(vm, &copy, NO_ITEM, NMETHOD_DEOPT_HANDLE);
	blob->original_pc = vm_pick(vm, &copy, NMETHOD_ORIGINAL_PC);
	blob->oops = place_in(vm, &copy, NO_ITEM, NMETHOD_OOPS);
	blob->metadata = place_in(vm, &copy, NMETHOD_METADATA_BASE, NMETHOD_METADATA);
	blob->scopes = place_in(vm, &copy, NMETHOD_DEBUG_BASE, NMETHOD_SCOPES);
	pcs = place_in(vm, &copy, NMETHOD_DEBUG_BASE, NMETHOD_PCS);
	return read_pcs(blob, vm, pcs,
			place_in(vm, &copy, NMETHOD_DEBUG_BASE, NMETHOD_PCS_END) - pcs);
}

static enum blob_kind kind_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!fnmatch(kinds[i].pattern, name, FNM_CASEFOLD))
			return kinds[i].kind;
	}
	return BLOB_STUBS;
}

static bool read_blob(struct blob *blob, struct vm *vm, uint64_t block, uint64_t pc)
{
	struct facts *facts = &blob->facts;
	char name[MAX_BLOB_NAME];
	uint64_t size, words;
	struct copy copy;

	/* A new block can begin in the middle of a freed one, and leave its header as it was. */
	vm_copy(vm, &copy, block, SIZEOF_BLOCK);
	vm_note(vm, facts, block, BLOCK_LENGTH, vm_pick(vm, &copy, BLOCK_LENGTH));
	if (!vm_note(vm, facts, block, BLOCK_USED, vm_pick(vm, &copy, BLOCK_USED)))
		return false;
	blob->start = block + copy.size;
	vm_copy(vm, &copy, blob->start, SIZEOF_BLOB);
	size = vm_pick(vm, &copy, BLOB_SIZE);
	words = vm_pick(vm, &copy, BLOB_FRAME_WORDS);
	blob->end = blob->start + size;
	blob->frame_size = words <= MAX_FRAME_WORDS ? words * WORD_SIZE : 0;
	if (size > MAX_BLOB_SIZE || pc < blob->start || pc >= blob->end ||
	    !reader_string(&vm->reader, vm_pick(vm, &copy, BLOB_NAME), name, sizeof(name)))
		return false;
	blob->kind = kind_of(name);
	if (blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE)
		return read_nmethod(blob, vm);
	vm_note(vm, facts, blob->start, BLOB_NAME, vm_pick(vm, &copy, BLOB_NAME));
	blob->name = runtime_function(vm->reader.process, name[0] ? name : "stub", NULL);
	return true;
}

static void insert(struct blobs *blobs, struct blob *blob)
{
	typeof(blobs->places) *places = &blobs->places;
	size_t end = vec_first_above(places, 0, places->count, start, blob->end - 1), first = end;

	while (first && places->items[first - 1].blob->end > blob->start)
		vec_push(&blobs->replaced, places->items[--first].blob);
	blobs->were_replaced |= first != end;
	vec_reserve(places, places->count + 1);
	memmove(places->items + first + 1, places->items + end,
		(places->count - end) * sizeof(*places->items));
	places->count = places->count + 1 - (end - first);
	places->items[first] = (struct blob_place){ blob->start, blob };
}

struct blob *blobs_find(struct blobs *blobs, struct vm *vm, uint64_t pc)
{
	size_t after = vec_first_above(&blobs->places, 0, blobs->places.count, start, pc);
	struct blob *blob = after ? blobs->places.items[after - 1].blob : NULL;
	uint64_t block;

	if (blob && pc < blob->end && !blob->facts.stale) {
		reader_doubt(&vm->reader, &blob->facts);
		return blob;
	}
	if (!blobs_hold(blobs, vm, pc))
		return NULL;
	runtime_hurry(vm->reader.process);
	vm->reader.failed = false;
	block = find_block(vm, known_heap(blobs, pc), pc);
	blob = xcalloc(1, sizeof(*blob));
	if (!block || !read_blob(blob, vm, block, pc)) {
		destroy_blob(blob);
		return NULL;
	}
	insert(blobs, blob);
	/* No counter covers stubs and the wrappers of native methods. */
	if (blob->kind == BLOB_COMPILED)
		blob->facts.first_tick = turnover_check(vm, TURNOVER_CODE);
	else if (blobs->were_replaced)
		blob->facts.first_tick = runtime_ticks_begun(vm->reader.process);
	vm->cached_bytes += sizeof(*blob) + blob->pcs.capacity * sizeof(*blob->pcs.items);
	return blob;
}
