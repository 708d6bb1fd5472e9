/* SPDX-License-Identifier: GPL-2.0 */
/* A JVM's memory together with its layout, which is all that the decoders of this folder need. */
#ifndef RUNTIMES_HOTSPOT_VM_H
#define RUNTIMES_HOTSPOT_VM_H

#include "runtimes/hotspot/layout.h"

enum turnover_kind {
	TURNOVER_CLASSES, /* one is unloaded */
	TURNOVER_CODE, /* a method is compiled */
	TURNOVER_KINDS,
};

/* See turnover.h. All zeros is the state of a JVM that has just begun. */
struct turnover {
	uint64_t address; /* of the counter; 0 while none is known */
	uint64_t search_pass;
	uint64_t count;
	uint64_t calm_tick; /* as turnover_check() last returned it */
};

struct vm {
	struct reader reader;
	struct layout layout;
	uint64_t oop_base; /* an oop is a pointer to a Java object */
	uint8_t oop_shift, oop_size;
	struct turnover turnovers[TURNOVER_KINDS];
	size_t cached_bytes; /* roughly, in all the caches since they were last emptied */
};

static inline uint64_t vm_item(const struct vm *vm, enum item item)
{
	return vm->layout.items[item].value;
}

static inline bool vm_has(const struct vm *vm, enum item item)
{
	return layout_has(&vm->layout, item);
}

static inline uint64_t vm_fetch(struct vm *vm, uint64_t base, enum item field)
{
	return layout_fetch(&vm->layout, &vm->reader, base, field);
}

static inline uint64_t vm_word(struct vm *vm, uint64_t address)
{
	return reader_number(&vm->reader, address, WORD_SIZE);
}

/* The address of an object, from a pointer as the heap has it: compressed, by default. */
static inline uint64_t vm_widen(const struct vm *vm, uint64_t oop)
{
	return oop ? vm->oop_base + (oop << vm->oop_shift) : 0;
}

/* A copy of one of the JVM's structures. */
struct copy {
	uint64_t address;
	size_t size;
	uint8_t bytes[MAX_TYPE_SIZE];
};

/* @type is a SIZEOF_ item. */
static inline bool vm_copy(struct vm *vm, struct copy *copy, uint64_t address, enum item type)
{
	copy->address = address;
	copy->size = vm_item(vm, type);
	return reader_copy(&vm->reader, address, copy->bytes, copy->size);
}

static inline uint64_t vm_pick(const struct vm *vm, const struct copy *copy, enum item field)
{
	return layout_pick(&vm->layout, copy->bytes, copy->size, field);
}

/* Notes that the field of the structure at @base has @value, and returns that. */
static inline uint64_t vm_note(struct vm *vm, struct facts *facts, uint64_t base, enum item field,
			       uint64_t value)
{
	reader_note(&vm->reader, facts, base + vm_item(vm, field), vm->layout.items[field].size,
		    value);
	return value;
}

#endif
