// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: plugins FIRST SECOND ROUNDS MS. In each round, loads FIRST and spends MS in it, then
 * loads SECOND in its place and spends three times that.
 */
#include <dlfcn.h>

#include "workload.h"

HELPER void use(const char *path, int64_t ns)
{
	static void (*previous)(int64_t);
	void *library = dlopen(path, RTLD_NOW);
	void (*run)(int64_t);

	CHECK(library);
	run = dlsym(library, "plugin_run");
	if (!previous)
		ready();
	CHECK(!previous || run == previous);
	previous = run;
	run(ns);
	CHECK(!dlclose(library));
}

FRAME void use_first(const char *path, int64_t ns)
{
	use(path, ns);
}

FRAME void use_second(const char *path, int64_t ns)
{
	use(path, ns);
}

int main(int argc, char **argv)
{
	CHECK(argc == 5);
	for (int round = 0; round < atoi(argv[3]); round++) {
		use_first(argv[1], MS * atoi(argv[4]));
		use_second(argv[2], MS * atoi(argv[4]) * 3);
	}
	return 0;
}
