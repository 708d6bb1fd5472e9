// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/sites.h"

#include <sys/param.h>

#include "base/memory.h"

#define MAX_INLINING 256
#define MAX_NUMBER_SIZE 5
#define SCOPE_NUMBERS 6
#define MONITOR_NUMBERS 4

/* How the debug information writes a value, and a location. */
enum {
	VALUE_AT_LOCATION = 0,
	VALUE_CONSTANT_OOP = 2
};
#define LOCATION_TYPE(location) ((location) % 16)
#define LOCATION_IS_REGISTER(location) ((location) >> 4 & 1)
#define LOCATION_INDEX(location) ((location) >> 5)
#define NARROW_OOP 9

/* The stream's end is not known, and the next page may be absent. */
static struct cursor read_stream(struct vm *vm, uint64_t address, uint8_t *bytes, size_t size)
{
	return cursor_over(bytes, reader_copy_start(&vm->reader, address, bytes, size));
}

/* A count, and for each monitor: the lock's location, the object, and whether it was elided. */
static void read_monitors(struct vm *vm, const struct blob *blob, uint32_t offset,
			  struct scope *scope)
{
	uint8_t bytes[(1 + MAX_SCOPE_MONITORS * MONITOR_NUMBERS) * MAX_NUMBER_SIZE];
	struct cursor cursor = read_stream(vm, blob->scopes + offset, bytes, sizeof(bytes));
	uint32_t count = layout_number(&vm->layout, &cursor);

	while (count-- && scope->monitor_count < MAX_SCOPE_MONITORS) {
		struct monitor_place place = { .kind = IN_CODE };
		uint32_t kind, value;
		bool elided;

		layout_number(&vm->layout, &cursor);
		kind = layout_number(&vm->layout, &cursor);
		value = layout_number(&vm->layout, &cursor);
		elided = cursor_u8(&cursor);
		if (cursor.failed || (kind != VALUE_AT_LOCATION && kind != VALUE_CONSTANT_OOP))
			return;
		if (kind == VALUE_CONSTANT_OOP) {
			place.at = blob->oops + (value - 1UL) * WORD_SIZE;
		} else {
			place.kind = LOCATION_IS_REGISTER(value) ? IN_FP : IN_STACK;
			place.is_narrow = LOCATION_TYPE(value) == NARROW_OOP;
			place.at = LOCATION_INDEX(value) * sizeof(uint32_t);
		}
		if (!elided && (place.kind != IN_FP || machine_is_fp(LOCATION_INDEX(value))))
			scope->monitors[scope->monitor_count++] = place;
	}
}

/* The result is kept with the blob, so it must not wait to be checked with the rest. */
static const struct method *sure_method(struct vm *vm, struct methods *methods, uint64_t address)
{
	struct method *known = map_pointer(&methods->by_address, address);
	const struct method *method;

	/* The blob can be newer than this pass's check of the method. */
	if (known)
		known->facts.pass = 0;
	method = methods_find(methods, vm, address);
	reader_check(&vm->reader);
	return method && method->facts.stale ? methods_find(methods, vm, address) : method;
}

/* A scope is: its caller's offset, method, bci, and offsets of locals, operands and monitors. */
static const struct scope *find_scope(struct vm *vm, struct methods *methods, struct blob *blob,
				      uint32_t offset, unsigned int level)
{
	struct scope scope = {}, *known = map_pointer(&blob->scopes_by_offset, offset);
	uint8_t bytes[SCOPE_NUMBERS * MAX_NUMBER_SIZE];
	uint32_t numbers[SCOPE_NUMBERS];
	struct cursor cursor;

	if (known || level > MAX_INLINING)
		return known;
	cursor = read_stream(vm, blob->scopes + offset, bytes, sizeof(bytes));
	for (size_t i = 0; i < SCOPE_NUMBERS; i++)
		numbers[i] = layout_number(&vm->layout, &cursor);
	if (cursor.failed || !numbers[1])
		return NULL;
	scope.method = sure_method(vm, methods,
				   vm_word(vm, blob->metadata + (numbers[1] - 1UL) * WORD_SIZE));
	if (!scope.method)
		return NULL;
	if (numbers[0]) {
		scope.caller = find_scope(vm, methods, blob, numbers[0], level + 1);
		if (!scope.caller || scope.caller->depth >= MAX_INLINING)
			return NULL;
		scope.depth = scope.caller->depth + 1;
	}
	/* It counts from -1, which is where a synchronized method takes its monitor. */
	scope.bci = numbers[2] - !!numbers[2];
	scope.line = method_line(scope.method, scope.bci);
	if (numbers[5])
		read_monitors(vm, blob, numbers[5], &scope);
	vm->cached_bytes += sizeof(scope);
	known = xmemdup(&scope, sizeof(scope));
	map_insert(&blob->scopes_by_offset, offset)->pointer = known;
	return known;
}

/* The frames that @a and @b both have, as the innermost of them. */
static struct scope common_scope(const struct scope *a, const struct scope *b)
{
	struct scope common = {};

	while (a->depth > b->depth)
		a = a->caller;
	while (b->depth > a->depth)
		b = b->caller;
	for (; a; a = a->caller, b = b->caller) {
		if (a->method != b->method) {
			common.method = NULL;
		} else if (!common.method || a->bci != b->bci) {
			common = *a;
			common.line = a->line == b->line ? a->line : 0;
			common.monitor_count = MIN(a->monitor_count, b->monitor_count);
		}
	}
	return common;
}

/*
 * By default the compiler describes only calls and safepoints. Code between two of those may belong
 * to either's inlined methods, or to neither's, so it is given only what the two have in common.
 */
static struct scope scope_between(struct vm *vm, const struct sites_options *options,
				  struct blob *blob, const struct code_shape *shape, size_t next)
{
	size_t count = blob->pcs.count, previous = next - 1;
	const struct scope *before, *after;

	if (options->dense) {
		previous = next;
	} else if (shape->loop_end) {
		size_t first = vec_first_above(&blob->pcs, 0, count, offset, shape->loop_start - 1);
		size_t end = vec_first_above(&blob->pcs, 0, count, offset, shape->loop_end);

		previous = next > first ? next - 1 : end - 1;
		next = next < end ? next : first;
	}
	if (previous >= count || next >= count)
		return (struct scope){};
	before = find_scope(vm, options->methods, blob, blob->pcs.items[previous].scope, 0);
	after = find_scope(vm, options->methods, blob, blob->pcs.items[next].scope, 0);
	return before && after ? common_scope(after, before) : (struct scope){};
}

static bool read_site(struct site *site, struct vm *vm, const struct sites_options *options,
		      struct blob *blob, uint64_t pc, bool interrupted)
{
	uint64_t offset = pc - blob->code;
	size_t next = vec_first_above(&blob->pcs, 0, blob->pcs.count, offset, offset - !!offset);
	const struct scope *scope;

	site->is_described = next < blob->pcs.count && blob->pcs.items[next].offset == offset;
	if (interrupted || !site->is_described) {
		if (!shape_read(vm, blob, pc, interrupted, &site->shape))
			return false;
	} else if (options->dense) {
		/* Only to learn whether it is a call, which the step can do without. */
		shape_read(vm, blob, pc, false, &site->shape);
	}
	if (site->is_described) {
		scope = find_scope(vm, options->methods, blob, blob->pcs.items[next].scope, 0);
		if (scope)
			site->scope = *scope;
	} else if (blob->method) {
		site->scope = scope_between(vm, options, blob, &site->shape, next);
		if (!site->scope.method)
			site->scope.method = sure_method(vm, options->methods, blob->method);
	}
	return true;
}

const struct site *site_find(struct vm *vm, const struct sites_options *options, struct blob *blob,
			     uint64_t pc, bool interrupted)
{
	uint64_t key = pc * 2 + interrupted;
	struct site *site = map_pointer(&blob->sites, key), fresh = {};

	/* What could not be read may only have been swapped out. */
	if (site && (site->scope.method || !blob->method || site->pass == vm->reader.pass))
		return site;
	if (!read_site(&fresh, vm, options, blob, pc, interrupted))
		return site;
	if (!site) {
		site = xmalloc(sizeof(*site));
		map_insert(&blob->sites, key)->pointer = site;
		vm->cached_bytes += sizeof(*site) + 2 * sizeof(struct map_entry);
	}
	fresh.pass = vm->reader.pass;
	*site = fresh;
	return site;
}
