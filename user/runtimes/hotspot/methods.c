// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/methods.h"

#include <sys/param.h>

#include "base/memory.h"
#include "runtimes/hotspot/turnover.h"

#define MAX_LINE_TABLE (32U << 10)
#define LONG_PAIR 0xff
#define MAX_CALL_FREE_SIZE 512 /* a longer method is taken to make calls */

/* The five bytecodes that call, and what HotSpot rewrites a call of a method handle to. */
static const uint8_t call_bytecodes[] = { 0xb6, 0xb7, 0xb8, 0xb9, 0xba, 0xe9 };

static const struct {
	const char *name;
	enum method_role role;
} roles[] = {
	{ "java.lang.Object.wait", ROLE_WAIT },
	{ "java.lang.Object.wait0", ROLE_WAIT },
	{ "java.util.concurrent.locks.AbstractQueuedSynchronizer.acquire", ROLE_ACQUIRE },
	{ "java.util.concurrent.locks.AbstractQueuedLongSynchronizer.acquire", ROLE_ACQUIRE },
};

void methods_clear(struct methods *methods)
{
	vec_for_each(method, &methods->all) {
		vec_free(&(*method)->lines);
		free(*method);
	}
	vec_free(&methods->all);
	map_free(&methods->by_address);
}

/* The JVM writes a character beyond 16 bits as two surrogates of three bytes each. */
static void join_surrogates(char *text)
{
	uint8_t *to = (uint8_t *)text;

	for (const uint8_t *from = to; *from;) {
		uint32_t point;

		if (from[0] != 0xed || from[1] >> 4 != 0xa || !from[2] || from[3] != 0xed ||
		    from[4] >> 4 != 0xb || !from[5]) {
			*to++ = *from++;
			continue;
		}
		point = 0x10000 + ((from[1] & 0xfU) << 16 | (from[2] & 0x3fU) << 10 |
				   (from[4] & 0xfU) << 6 | (from[5] & 0x3fU));
		from += 6;
		*to++ = 0xf0 | point >> 18;
		for (int shift = 12; shift >= 0; shift -= 6)
			*to++ = 0x80 | (point >> shift & 0x3f);
	}
	*to = '\0';
}

/* @facts, unless NULL, gets the symbol's length and the random hash that comes before it. */
static char *symbol_text(struct vm *vm, uint64_t symbol, struct facts *facts)
{
	uint64_t place = symbol + vm_item(vm, SYMBOL_LENGTH) - sizeof(uint16_t);
	uint64_t hash_and_length = reader_number(&vm->reader, place, sizeof(uint32_t));
	size_t length = MIN(hash_and_length >> 16, RUNTIME_MAX_NAME);
	char text[RUNTIME_MAX_NAME + 1];

	if (facts)
		reader_note(&vm->reader, facts, place, sizeof(uint32_t), hash_and_length);
	if (!reader_copy(&vm->reader, symbol + vm_item(vm, SYMBOL_BODY), text, length) || !length ||
	    memchr(text, '\0', length))
		return NULL;
	text[length] = '\0';
	join_surrogates(text);
	return xstrdup(text);
}

char *pool_text(struct vm *vm, uint64_t pool, uint64_t index)
{
	return symbol_text(vm, vm_word(vm, pool + vm_item(vm, SIZEOF_POOL) + index * WORD_SIZE),
			   NULL);
}

/* A hidden class, such as a lambda's, ends in an address, which would differ in every run. */
static void tidy_class_name(char *name)
{
	char *address = strstr(name, "+0x");

	if (address)
		*address = '\0';
	for (; (name = strchr(name, '/')); name++)
		*name = '.';
}

static uint32_t signed_number(const struct vm *vm, struct cursor *cursor)
{
	uint32_t number = layout_number(&vm->layout, cursor);

	return (number >> 1) ^ -(number & 1);
}

/* The table follows the bytecodes. Each pair is a step in bci and in line, in a byte if it fits. */
static void read_lines(struct method *method, struct vm *vm, uint64_t end)
{
	uint64_t start = method->code + method->code_size;
	size_t size = MIN(end - start, MAX_LINE_TABLE);
	AUTO_FREE uint8_t *table = xmalloc(size + 1);
	struct cursor cursor = cursor_over(table, size);
	struct line_start at = {};
	uint8_t pair;

	if (!reader_copy(&vm->reader, start, table, size))
		return;
	while ((pair = cursor_u8(&cursor))) {
		at.bci += pair == LONG_PAIR ? signed_number(vm, &cursor) : pair >> 3U;
		at.line += pair == LONG_PAIR ? signed_number(vm, &cursor) : pair & 7U;
		vec_push(&method->lines, at);
	}
	if (cursor.failed)
		vec_free(&method->lines);
}

/* An operand can look like a call, which costs only a needless mark. */
static bool may_call(struct vm *vm, const struct method *method)
{
	uint8_t code[MAX_CALL_FREE_SIZE];
	bool found = method->code_size > sizeof(code) ||
		     !reader_copy(&vm->reader, method->code, code, method->code_size);

	for (size_t i = 0; i < sizeof(call_bytecodes) && !found; i++)
		found = memchr(code, call_bytecodes[i], method->code_size);
	return found;
}

static bool read_method(struct method *method, struct vm *vm, uint64_t address)
{
	AUTO_FREE char *class = NULL, *name = NULL, *file = NULL, *whole = NULL;
	struct facts *facts = &method->facts;
	uint64_t part, pool, index, symbol;
	struct copy copy;

	vm->reader.failed = address % WORD_SIZE;
	part = vm_note(vm, facts, address, METHOD_CONSTANT_PART,
		       vm_fetch(vm, address, METHOD_CONSTANT_PART));
	vm_copy(vm, &copy, part, SIZEOF_CONSTANT_PART);
	/* Freed memory keeps its contents, so each link on the way to the name is a fact. */
	pool = vm_note(vm, facts, part, METHOD_POOL, vm_pick(vm, &copy, METHOD_POOL));
	index = vm_note(vm, facts, part, METHOD_NAME, vm_pick(vm, &copy, METHOD_NAME));
	method->class = vm_note(vm, facts, pool, POOL_CLASS, vm_fetch(vm, pool, POOL_CLASS));
	symbol = vm_note(vm, facts, method->class, CLASS_NAME,
			 vm_fetch(vm, method->class, CLASS_NAME));
	class = symbol_text(vm, symbol, facts);
	name = pool_text(vm, pool, index);
	if (!class || !name)
		return false;
	index = vm_fetch(vm, pool, POOL_SOURCE_FILE);
	file = index ? pool_text(vm, pool, index) : NULL;
	tidy_class_name(class);
	whole = xasprintf("%s.%s", class, name);
	method->function = runtime_function(vm->reader.process, whole, file);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (!strcmp(whole, roles[i].name))
			method->role = roles[i].role;
	}

	method->code = part + copy.size;
	method->code_size = vm_pick(vm, &copy, METHOD_CODE_SIZE);
	if (vm_pick(vm, &copy, METHOD_FLAGS) & vm_item(vm, METHOD_HAS_LINES))
		read_lines(method, vm, part + vm_pick(vm, &copy, METHOD_WORDS) * WORD_SIZE);
	vm->reader.failed = false;
	method->may_call = may_call(vm, method);
	facts->first_tick = turnover_check(vm, TURNOVER_CLASSES);
	return true;
}

const struct method *methods_find(struct methods *methods, struct vm *vm, uint64_t address)
{
	struct method *method = map_pointer(&methods->by_address, address), fresh = {};

	if (method && !method->facts.stale) {
		reader_doubt(&vm->reader, &method->facts);
		return method;
	}
	if (!read_method(&fresh, vm, address))
		return NULL;
	runtime_hurry(vm->reader.process);
	method = xmemdup(&fresh, sizeof(fresh));
	vec_push(&methods->all, method);
	map_insert(&methods->by_address, address)->pointer = method;
	vm->cached_bytes += sizeof(*method) + method->lines.capacity * sizeof(struct line_start);
	return method;
}

/* The table need not be in order. Of equal starts the JVM takes the first if it is exact. */
uint32_t method_line(const struct method *method, uint32_t bci)
{
	struct line_start best = {};

	vec_for_each(start, &method->lines) {
		if (start->bci == bci)
			return start->line;
		if (start->bci < bci && start->bci >= best.bci)
			best = *start;
	}
	return best.line;
}
