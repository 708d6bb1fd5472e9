// SPDX-License-Identifier: GPL-2.0
/* Blocks under generated code: a function that keeps a frame pointer, or one that ruins it. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const char framed[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
/* The same with `mov %rdi,%rbp`. */
static const char frameless[] = "\x55\x48\x89\xfd\xff\xd7\x5d\xc3";

static __attribute__((noinline)) void called_back(void)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	const char *code = argc > 1 && !strcmp(argv[1], "framed") ? framed : frameless;
	void *page = mmap(NULL, sizeof(framed), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (argc > 1 && !strcmp(argv[1], "plain"))
		called_back();
	if (page == MAP_FAILED)
		return 1;
	memcpy(page, code, sizeof(framed));
	((void (*)(void (*)(void)))page)(called_back);
	return 0;
}
