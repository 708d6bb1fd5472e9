// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/turnover.h"

#include <sys/param.h>

#include "base/memory.h"

#define MAX_COUNTER_BYTES (64U << 10) /* ours are among the first */
#define ENTRY_HEAD_SIZE 20 /* ends in the offset of the entry's value; its name follows */

static const char *const counter_names[TURNOVER_KINDS] = {
	[TURNOVER_CLASSES] = "java.cls.unloadedClasses",
	[TURNOVER_CODE] = "sun.ci.totalCompiles",
};

static uint64_t find_by_name(struct vm *vm, const char *name)
{
	uint64_t start = vm_fetch(vm, 0, COUNTERS_START);
	size_t size = MIN(vm_fetch(vm, 0, COUNTERS_END) - start, MAX_COUNTER_BYTES);
	AUTO_FREE uint8_t *bytes = xmalloc(size + 1);
	const uint8_t *found;
	uint32_t offset;

	reader_copy_some(&vm->reader, start, bytes, size);
	found = memmem(bytes, size, name, strlen(name) + 1);
	if (!found || found - bytes < ENTRY_HEAD_SIZE)
		return 0;
	memcpy(&offset, found - sizeof(offset), sizeof(offset));
	return start + (found - bytes) - ENTRY_HEAD_SIZE + offset;
}

/* With -XX:-UsePerfData there are no such counters. But only a collection unloads a class. */
static uint64_t find_counter(struct vm *vm, enum turnover_kind kind)
{
	uint64_t address = find_by_name(vm, counter_names[kind]), heap;

	if (address || kind != TURNOVER_CLASSES || !vm_has(vm, HEAP_COLLECTIONS))
		return address;
	vm->reader.failed = false;
	heap = vm_fetch(vm, 0, JAVA_HEAP);
	return heap ? heap + vm_item(vm, HEAP_COLLECTIONS) : 0;
}

uint64_t turnover_check(struct vm *vm, enum turnover_kind kind)
{
	struct turnover *turnover = &vm->turnovers[kind];
	uint64_t count;

	vm->reader.failed = false;
	if (!turnover->address && turnover->search_pass != vm->reader.pass)
		turnover->address = find_counter(vm, kind);
	turnover->search_pass = vm->reader.pass;
	vm->reader.failed = !turnover->address;
	count = reader_number(&vm->reader, turnover->address, sizeof(uint32_t));
	if (vm->reader.failed || count != turnover->count)
		turnover->calm_tick = runtime_ticks_begun(vm->reader.process);
	/* More is likely to follow, and what is short-lived is best read soon. */
	if (!vm->reader.failed && count != turnover->count) {
		turnover->count = count;
		runtime_hurry(vm->reader.process);
	}
	vm->reader.failed = false;
	return turnover->calm_tick;
}
