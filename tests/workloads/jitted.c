// SPDX-License-Identifier: GPL-2.0
/*
 * Waits under generated code, which its perf map calls "first". On the cue the same address becomes
 * "second", a further line is left half written, and it waits there again. With the argument
 * "no-map", it writes no map. With "late" or "at-exit", it writes that word as the name, with tabs
 * and no line end, after the cue; and then waits on under that code, or exits. With "twice", it
 * writes both "first" and "second" after the cue, and exits.
 */
#include <sys/mman.h>

#include "workload.h"

#ifdef __aarch64__
/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif

static FRAME void before(void)
{
	ready();
	await_cue();
}

static FRAME void after(void)
{
	park();
}

int main(int argc, char **argv)
{
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void (*generated)(void (*)(void)) = page;
	char path[64];
	FILE *map;

	CHECK(page != MAP_FAILED);
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, (char *)page + sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	expect_cue();
	if (argc > 1 && strcmp(argv[1], "no-map") != 0) {
		generated(before);
		CHECK(map = fopen(path, "w"));
		if (!strcmp(argv[1], "twice"))
			fprintf(map, "%lx %zx first\n", (unsigned long)page, sizeof(code));
		fprintf(map, "%lx\t%zx\t%s", (unsigned long)page, sizeof(code),
			strcmp(argv[1], "twice") ? argv[1] : "second");
		fclose(map);
		if (!strcmp(argv[1], "late"))
			generated(after);
		return 0;
	}
	CHECK(map = fopen(argc > 1 ? "/dev/null" : path, "w"));

	fprintf(map, "%lx %zx first\n", (unsigned long)page, sizeof(code));
	fflush(map);
	generated(before);

	fprintf(map, "%lx %zx second\n", (unsigned long)page, sizeof(code));
	fprintf(map, "%lx %zx thi", (unsigned long)page, sizeof(code));
	fflush(map);
	generated(after);
	return 0;
}
