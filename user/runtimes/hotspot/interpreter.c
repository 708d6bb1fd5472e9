// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/interpreter.h"

#include "base/memory.h"

#define MAX_SIZE (1U << 20)
#define MAX_CODELETS 1024
#define MAX_DESCRIPTION 96

void interpreter_clear(struct interpreter *interpreter)
{
	free(interpreter->bytes);
	vec_free(&interpreter->codelets);
	*interpreter = (struct interpreter){};
}

static bool read_codelets(struct interpreter *interpreter, struct vm *vm)
{
	uint64_t queue, start, size;

	vm->reader.failed = false;
	queue = vm_fetch(vm, 0, INTERPRETER_QUEUE);
	start = vm_fetch(vm, queue, QUEUE_BUFFER);
	size = vm_fetch(vm, queue, QUEUE_END);
	if (!size || size > MAX_SIZE)
		return false;
	interpreter->bytes = xmalloc(size);
	reader_copy(&vm->reader, start, interpreter->bytes, size);
	for (uint64_t at = 0; at < size; at += vec_last(&interpreter->codelets)->size) {
		struct codelet codelet = { .start = start + at, .bytes = interpreter->bytes + at };
		char text[MAX_DESCRIPTION];

		codelet.size = layout_pick(&vm->layout, codelet.bytes, size - at, CODELET_SIZE);
		if (!codelet.size || codelet.size > size - at ||
		    interpreter->codelets.count == MAX_CODELETS ||
		    !reader_string(&vm->reader,
				   layout_pick(&vm->layout, codelet.bytes, codelet.size,
					       CODELET_DESCRIPTION),
				   text, sizeof(text)))
			return false;
		codelet.enters_method = strstr(text, "method entry point");
		codelet.enters_monitor =
			strstr(text, "monitorenter") || strstr(text, "zerolocals_synchronized");
		vec_push(&interpreter->codelets, codelet);
	}
	return true;
}

const struct codelet *interpreter_find(struct interpreter *interpreter, struct vm *vm, uint64_t pc)
{
	const struct codelet *codelet;
	size_t after;

	if (!interpreter->bytes && interpreter->tried_pass != vm->reader.pass) {
		bool is_read = read_codelets(interpreter, vm);

		if (!is_read)
			interpreter_clear(interpreter);
		interpreter->tried_pass = vm->reader.pass;
		if (!is_read)
			return NULL;
	}
	if (!interpreter->bytes)
		return NULL;
	after = vec_first_above(&interpreter->codelets, 0, interpreter->codelets.count, start, pc);
	if (!after)
		return NULL;
	codelet = &interpreter->codelets.items[after - 1];
	return pc - codelet->start < codelet->size ? codelet : NULL;
}
