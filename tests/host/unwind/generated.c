// SPDX-License-Identifier: GPL-2.0
/*
 * Generated code, in the shapes that compilers at run time give it. With "tour", it runs each shape
 * under each other between two breakpoints. Otherwise it blocks under the one that is named.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "breakpoint.h"

#define SLOT 256
#define SHAPE(name, code)                    \
	{                                    \
		name, code, sizeof(code) - 1 \
	}

struct shape {
	const char *name, *code;
	size_t size;
};

#ifdef __aarch64__
/* Each function is given the next in x0, and passes on x1 and x2 as x0 and x1. */
#define PASS_ON "\xe9\x03\0\xaa\xe0\x03\x01\xaa\xe1\x03\x02\xaa"
#define CALL PASS_ON "\x20\x01\x3f\xd6"
#define PUSH_RECORD "\xfd\x7b\xbf\xa9"
#define POP_RECORD "\xfd\x7b\xc1\xa8"
#define SET_FP "\xfd\x03\0\x91"
#define ENTER PUSH_RECORD SET_FP
#define LEAVE "\xbf\x03\0\x91" POP_RECORD
#define PUSH_LINK "\xfe\x0f\x1f\xf8"
#define POP_LINK "\xfe\x07\x41\xf8"
#define GROW "\xff\x83\0\xd1" /* sub sp, sp, #32 */
#define SHRINK "\xff\x83\0\x91"
#define RETURN "\xc0\x03\x5f\xd6"
#define FOREVER "\0\0\0\x14"
#define JUMP_AWAY "\x60\x02\x1f\xd6" /* br x19 */

static const struct shape shapes[] = {
	SHAPE("framed", ENTER CALL POP_RECORD RETURN),
	SHAPE("leaves", ENTER GROW CALL LEAVE RETURN),
	SHAPE("frameless", PUSH_LINK GROW CALL SHRINK POP_LINK RETURN),
	SHAPE("uses_fp", PUSH_RECORD "\xfd\x03\0\xaa" CALL POP_RECORD RETURN),
	/* The record is at the bottom of the frame, so x29 does not give the caller's sp. */
	SHAPE("low_record", GROW ENTER CALL LEAVE SHRINK RETURN),
	SHAPE("stub", PASS_ON "\x20\x01\x1f\xd6"),
	/* Signs its return address, and checks it. */
	SHAPE("signs", "\x3f\x23\x03\xd5" ENTER CALL POP_RECORD "\xbf\x23\x03\xd5" RETURN),
#define TOURED 7
	SHAPE("framed_forever", ENTER CALL FOREVER),
	/* As the two before, but with nothing to say where the function began or how it ends. */
	SHAPE("opaque_framed", PUSH_LINK "\xfe\x07\0\xf9\xfd\x03\0\xf9" SET_FP CALL JUMP_AWAY),
	SHAPE("opaque_frameless", PUSH_LINK GROW CALL JUMP_AWAY),
	/* Like a tracer: replaces its return address by that of what follows, and jumps on. */
	SHAPE("hijacks", "\xbe\0\0\x10" PASS_ON "\x20\x01\x1f\xd6" JUMP_AWAY),
};
#else
/* Each function is given the next in rdi, and passes on rsi and rdx as rdi and rsi. */
#define PASS_ON "\x48\x89\xf8\x48\x89\xf7\x48\x89\xd6"
#define CALL PASS_ON "\xff\xd0"
#define ENTER "\x55\x48\x89\xe5" /* push %rbp; mov %rsp,%rbp */
#define GROW "\x48\x83\xec\x18" /* sub $24,%rsp */
#define SHRINK "\x48\x83\xc4\x18"
#define FOREVER "\xeb\xfe"
#define JUMP_AWAY "\xff\x23" /* jmp *(%rbx) */

static const struct shape shapes[] = {
	SHAPE("framed", ENTER CALL "\x5d\xc3"),
	SHAPE("leaves", ENTER GROW "\x50" CALL "\xc9\xc3"),
	SHAPE("frameless", GROW CALL SHRINK "\xc3"),
	SHAPE("uses_fp", "\x55\x48\x89\xfd" CALL "\x5d\xc3"),
	SHAPE("misaligned", "\x53\x53" CALL "\x5b\x5b\xc3"),
	SHAPE("stub", PASS_ON "\xff\xe0"),
	/* Pushes an argument for a function that follows it, and which pops that. */
	SHAPE("pops_argument", "\x50\xe8\x01\0\0\0\xc3" CALL "\xc2\x08\0"),
	/* As in V8: the stub after it pops its own return address to make the frame. */
	SHAPE("framed_by_stub", "\xe8\x03\0\0\0\x90\xc9\xc3\x41\x5b" ENTER "\x41\x53\xc3"),
#define TOURED 8
	SHAPE("framed_forever", ENTER CALL FOREVER),
	/* As the two before, but with nothing to say where the function began or how it ends. */
	SHAPE("opaque_framed", "\x55\x90\x48\x89\xe5" CALL JUMP_AWAY),
	SHAPE("opaque_frameless", GROW CALL JUMP_AWAY),
	/* Like a tracer: replaces its return address by that of what follows, and jumps on. */
	SHAPE("hijacks", "\x48\x8d\x05\x0f\0\0\0\x48\x89\x04\x24" PASS_ON "\xff\xe0" JUMP_AWAY),
};
#endif

typedef void generated_fn(void *first, void *second, void *third);

static __attribute__((noipa)) void returns(void)
{
}

static __attribute__((noipa)) void called_back(void)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	const size_t count = sizeof(shapes) / sizeof(*shapes);
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (argc != 2 || page == MAP_FAILED)
		return 1;
	if (!strcmp(argv[1], "plain"))
		called_back();
	memset(page, TRAP_BYTE, 4096);
	for (size_t i = 0; i < count; i++)
		memcpy(page + i * SLOT, shapes[i].code, shapes[i].size);
	__builtin___clear_cache(page, page + 4096);
	/* Under one with a frame pointer, which a careless walk would follow. */
	for (size_t i = 0; i < count; i++)
		if (!strcmp(argv[1], shapes[i].name))
			((generated_fn *)page)(page + i * SLOT, called_back, NULL);
	BREAKPOINT();
	for (size_t i = 0; i < (size_t)TOURED * TOURED; i++)
		((generated_fn *)(page + i / TOURED * SLOT))(page + i % TOURED * SLOT, returns,
							     NULL);
	BREAKPOINT();
	return 0;
}
