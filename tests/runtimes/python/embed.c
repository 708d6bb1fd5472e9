// SPDX-License-Identifier: GPL-2.0
/*
 * embed LIBPYTHON ARGUMENT...: runs Python as a server with a plug-in does, loaded late and after
 * other pthread keys have been made.
 */
#include <dlfcn.h>

#include "../../workloads/workload.h"

int main(int argc, char **argv)
{
	int (*python_main)(int argc, char **argv);
	pthread_key_t keys[3];
	void *library;

	for (size_t i = 0; i < sizeof(keys) / sizeof(*keys); i++)
		CHECK(!pthread_key_create(&keys[i], NULL));
	CHECK(argc > 1 && (library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL)));
	CHECK((python_main = dlsym(library, "Py_BytesMain")));
	return python_main(argc - 1, argv + 1);
}
