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

#define BREAKPOINT() __asm__ volatile(".byte 0xcd, 3" ::: "memory")
#define SLOT 256

/* Each function is given the next in rdi, and passes on rsi and rdx as rdi and rsi. */
#define PASS_ON "\x48\x89\xf8\x48\x89\xf7\x48\x89\xd6"
#define CALL PASS_ON "\xff\xd0"
#define ENTER "\x55\x48\x89\xe5" /* push %rbp; mov %rsp,%rbp */
#define GROW "\x48\x83\xec\x18" /* sub $24,%rsp */
#define SHRINK "\x48\x83\xc4\x18"
#define FOREVER "\xeb\xfe"
#define JUMP_AWAY "\xff\x23" /* jmp *(%rbx) */
#define SHAPE(name, code)                    \
	{                                    \
		name, code, sizeof(code) - 1 \
	}

static const struct shape {
	const char *name, *code;
	size_t size;
} shapes[] = {
	SHAPE("framed", ENTER CALL "\x5d\xc3"),
	SHAPE("leaves", ENTER GROW "\x50" CALL "\xc9\xc3"),
	SHAPE("frameless", GROW CALL SHRINK "\xc3"),
	SHAPE("uses_rbp", "\x55\x48\x89\xfd" CALL "\x5d\xc3"),
	SHAPE("misaligned", "\x53\x53" CALL "\x5b\x5b\xc3"),
	SHAPE("stub", PASS_ON "\xff\xe0"),
	/* Pushes an argument for a function that follows it, and which pops that. */
	SHAPE("pops_argument", "\x50\xe8\x01\0\0\0\xc3" CALL "\xc2\x08\0"),
	/* As V8's baseline code: the stub after it pops its own return address to make the frame.
	 */
	SHAPE("framed_by_stub", "\xe8\x03\0\0\0\x90\xc9\xc3\x41\x5b" ENTER "\x41\x53\xc3"),
#define TOURED 8
	SHAPE("framed_forever", ENTER CALL FOREVER),
	/* As the two before, but with nothing to say where the function began or how it ends. */
	SHAPE("opaque_framed", "\x55\x90\x48\x89\xe5" CALL JUMP_AWAY),
	SHAPE("opaque_frameless", GROW CALL JUMP_AWAY),
	/* Like a tracer: replaces its return address by that of what follows, and jumps on. */
	SHAPE("hijacks", "\x48\x8d\x05\x0f\0\0\0\x48\x89\x04\x24" PASS_ON "\xff\xe0" JUMP_AWAY),
};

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
	memset(page, 0xcc, 4096);
	for (size_t i = 0; i < count; i++)
		memcpy(page + i * SLOT, shapes[i].code, shapes[i].size);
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
