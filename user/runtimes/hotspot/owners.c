// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/owners.h"

#include <sys/param.h>

#include "base/memory.h"
#include "runtimes/hotspot/methods.h"

#define MAX_THREADS 65536
#define MAX_LOCK_STACK 16
#define MAX_FIELD_BYTES 4096

/* A field in an array: flags, name, signature, initial value, and its offset with a two-bit tag. */
#define OFFSET_TAG_BITS 2

/* In a stream, each of these flags adds a number: initialised, generic, contended. */
#define FIELD_FLAGS_WITH_VALUE 0x15
#define FIELD_FLAG_INJECTED 2

#define MEMBER(name) offsetof(struct java_thread, name)

static uint64_t *member_of(struct java_thread *thread, size_t member)
{
	return (uint64_t *)((char *)thread + member);
}

/* For each thread at once: member @to becomes the word at member @from plus @offset. */
static void gather(struct owners *owners, struct vm *vm, size_t to, size_t from, uint64_t offset)
{
	size_t count = owners->threads.count;
	AUTO_FREE struct wts_range *ranges = xcalloc(count, sizeof(*ranges));
	AUTO_FREE uint64_t *words = xcalloc(count, sizeof(*words));

	for (size_t i = 0; i < count; i++)
		ranges[i] = (struct wts_range){
			.address = *member_of(&owners->threads.items[i], from) + offset,
			.size = WORD_SIZE,
		};
	runtime_read_ranges(vm->reader.process, ranges, count, words);
	for (size_t i = 0; i < count; i++)
		*member_of(&owners->threads.items[i], to) = words[i];
}

static void gather_field(struct owners *owners, struct vm *vm, size_t to, enum item field)
{
	if (vm_has(vm, field))
		gather(owners, vm, to, MEMBER(address), vm_item(vm, field));
}

/* The field is a handle, since the object moves. */
static void gather_object(struct owners *owners, struct vm *vm, size_t to, enum item field)
{
	gather_field(owners, vm, to, field);
	if (vm_has(vm, field))
		gather(owners, vm, to, to, 0);
}

static int compare_stacks(const void *a, const void *b)
{
	return COMPARE(((const struct java_thread *)a)->stack_top,
		       ((const struct java_thread *)b)->stack_top);
}

void owners_list(struct owners *owners, struct vm *vm)
{
	AUTO_FREE uint64_t *addresses = NULL;
	uint64_t list, count, data;

	owners->threads.count = owners->last_lock = 0;
	vm->reader.failed = !vm_has(vm, THREAD_ANCHOR) || !vm_has(vm, ANCHOR_SP);
	list = vm_fetch(vm, 0, THREADS);
	count = (uint32_t)vm_fetch(vm, list, THREADS_LENGTH);
	data = vm_fetch(vm, list, THREADS_DATA);
	if (!count || count > MAX_THREADS)
		return;
	addresses = xcalloc(count, sizeof(*addresses));
	/* The JVM replaces the list whenever a thread starts or ends, and frees the old one. */
	if (!reader_copy(&vm->reader, data, addresses, count * sizeof(*addresses)) ||
	    vm_fetch(vm, 0, THREADS) != list)
		return;
	for (size_t i = 0; i < count; i++)
		vec_push(&owners->threads, (struct java_thread){ .address = addresses[i] });
	gather_field(owners, vm, MEMBER(stack_top), THREAD_STACK_TOP);
	gather_field(owners, vm, MEMBER(stack_size), THREAD_STACK_SIZE);
	gather_field(owners, vm, MEMBER(monitor), THREAD_PENDING_MONITOR);
	gather_field(owners, vm, MEMBER(owner_id), THREAD_OWNER_ID);
	gather_object(owners, vm, MEMBER(object), THREAD_OBJECT);
	gather_object(owners, vm, MEMBER(mounted), THREAD_MOUNTED);
	gather(owners, vm, MEMBER(java_sp), MEMBER(address),
	       vm_item(vm, THREAD_ANCHOR) + vm_item(vm, ANCHOR_SP));
	vec_sort(&owners->threads, compare_stacks);
}

struct java_thread *owners_thread_at(struct owners *owners, uint64_t stack_address)
{
	size_t count = owners->threads.count;
	size_t i = vec_first_above(&owners->threads, 0, count, stack_top, stack_address);
	struct java_thread *thread = i < count ? &owners->threads.items[i] : NULL;

	return thread && thread->stack_top - stack_address <= thread->stack_size ? thread : NULL;
}

static struct java_thread *thread_with(struct owners *owners, size_t member, uint64_t value)
{
	vec_for_each(thread, &owners->threads) {
		if (value && *member_of(thread, member) == value)
			return thread;
	}
	return NULL;
}

/* A thread that took the lock without a contest only lists the object among its own. */
static struct java_thread *search_lock_stacks(struct owners *owners, struct vm *vm, uint64_t object)
{
	const uint64_t top = vm_item(vm, THREAD_LOCK_STACK) + vm_item(vm, LOCK_STACK_TOP);
	const uint64_t base = vm_item(vm, THREAD_LOCK_STACK) + vm_item(vm, LOCK_STACK_BASE);
	struct java_thread *found = NULL;
	uint64_t objects[MAX_LOCK_STACK];

	gather(owners, vm, MEMBER(lock_stack_top), MEMBER(address), top);
	vec_for_each(thread, &owners->threads) {
		uint64_t size = (uint32_t)thread->lock_stack_top - base;

		if (!object || size > sizeof(objects) ||
		    !reader_copy(&vm->reader, thread->address + base, objects, size))
			continue;
		for (size_t i = 0; i < size / WORD_SIZE; i++)
			found = objects[i] == object ? thread : found;
	}
	return found;
}

static struct java_thread *find_monitor_owner(struct owners *owners, struct vm *vm,
					      uint64_t monitor)
{
	uint64_t owner = vm_fetch(vm, monitor, MONITOR_OWNER), locker = 0;

	if (!vm_has(vm, MONITOR_ANONYMOUS) || owner != vm_item(vm, MONITOR_ANONYMOUS)) {
		if (vm_has(vm, THREAD_OWNER_ID))
			return thread_with(owners, MEMBER(owner_id), owner);
		/* With legacy locking, it can also be the lock in its owner's frame. */
		return thread_with(owners, MEMBER(address), owner) ?:
								     owners_thread_at(owners, owner);
	}
	if (vm_has(vm, MONITOR_STACK_LOCKER))
		locker = vm_fetch(vm, monitor, MONITOR_STACK_LOCKER);
	if (locker)
		return owners_thread_at(owners, locker);
	return search_lock_stacks(owners, vm, vm_word(vm, vm_fetch(vm, monitor, MONITOR_OBJECT)));
}

struct java_thread *owners_of_monitor(struct owners *owners, struct vm *vm,
				      const struct java_thread *waiter)
{
	if (!waiter->monitor)
		return NULL;
	vm->reader.failed = false;
	if (waiter->monitor != owners->last_lock)
		owners->last_holder = find_monitor_owner(owners, vm, waiter->monitor);
	owners->last_lock = waiter->monitor;
	return owners->last_holder;
}

struct field {
	uint32_t name, offset;
	bool is_injected; /* then the name is not in the pool */
};

static struct field next_field(const struct vm *vm, struct cursor *cursor)
{
	const struct layout *layout = &vm->layout;
	struct field field = {};
	uint32_t flags;

	if (!layout->version->packs_fields) {
		cursor_take(cursor, sizeof(uint16_t));
		field.name = cursor_u16(cursor);
		cursor_take(cursor, 2 * sizeof(uint16_t));
		field.offset = cursor_u32(cursor) >> OFFSET_TAG_BITS;
		return field;
	}
	field.name = layout_number(layout, cursor);
	layout_number(layout, cursor);
	field.offset = layout_number(layout, cursor);
	layout_number(layout, cursor);
	flags = layout_number(layout, cursor);
	field.is_injected = flags & FIELD_FLAG_INJECTED;
	for (int extra = __builtin_popcount(flags & FIELD_FLAGS_WITH_VALUE); extra; extra--)
		layout_number(layout, cursor);
	return field;
}

/* Within an object of @class, which itself declares the field; 0 if it is not found. */
static uint64_t field_offset(struct vm *vm, uint64_t class, const char *name)
{
	uint64_t pool = vm_fetch(vm, class, CLASS_POOL), array = vm_fetch(vm, class, CLASS_FIELDS);
	bool packed = vm->layout.version->packs_fields;
	size_t size = MIN(vm_fetch(vm, array, ARRAY_LENGTH) * (packed ? 1 : 2), MAX_FIELD_BYTES);
	uint8_t bytes[MAX_FIELD_BYTES];
	struct cursor cursor = cursor_over(bytes, size);

	reader_copy(&vm->reader, array + vm_item(vm, ARRAY_BYTES), bytes, size);
	for (int counts = packed ? 2 : 0; counts; counts--)
		layout_number(&vm->layout, &cursor);
	while (!vm->reader.failed) {
		struct field field = next_field(vm, &cursor);
		AUTO_FREE char *text = NULL;

		if (cursor.failed || field.is_injected)
			break;
		text = pool_text(vm, pool, field.name);
		if (text && !strcmp(text, name))
			return field.offset;
	}
	return 0;
}

static uint64_t object_field(struct vm *vm, uint64_t object, uint64_t offset)
{
	vm->reader.failed |= !object || !offset;
	return vm_widen(vm, reader_number(&vm->reader, object + offset, vm->oop_size));
}

/*
 * The collector may move any of these objects meanwhile. What is read then is no thread's object,
 * so no holder is named.
 */
struct java_thread *owners_of_lock(struct owners *owners, struct vm *vm,
				   const struct java_thread *waiter, uint64_t class)
{
	uint64_t lock, owner;

	vm->reader.failed = false;
	if (!owners->blocker_offset)
		owners->blocker_offset =
			field_offset(vm, vm_fetch(vm, 0, THREAD_CLASS), "parkBlocker");
	if (!owners->owner_offset)
		owners->owner_offset =
			field_offset(vm, vm_fetch(vm, class, CLASS_SUPER), "exclusiveOwnerThread");
	lock = object_field(vm, waiter->mounted ?: waiter->object, owners->blocker_offset);
	if (!lock)
		return NULL;
	if (lock != owners->last_lock) {
		owner = object_field(vm, lock, owners->owner_offset);
		owners->last_holder = thread_with(owners, MEMBER(object), owner) ?:
					      thread_with(owners, MEMBER(mounted), owner);
	}
	owners->last_lock = lock;
	return owners->last_holder;
}
