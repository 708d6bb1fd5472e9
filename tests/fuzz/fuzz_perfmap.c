// SPDX-License-Identifier: GPL-2.0
/* A perf map must give the same names whether it is read at once or while it grows. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "elf/file.h"
#include "symbols/perfmap.h"

static char root[] = "/tmp/fuzz-perfmap-XXXXXX";
static struct file *root_file;
static int root_fd = -1;

static void remove_root(void)
{
	unlinkat(root_fd, "tmp/perf-1.map", 0);
	unlinkat(root_fd, "tmp", AT_REMOVEDIR);
	rmdir(root);
}

static void make_root(void)
{
	root_fd = mkdtemp(root) ? open(root, O_PATH) : -1;
	root_file = file_from_fd(root_fd);
	if (root_fd < 0 || mkdirat(root_fd, "tmp", 0700) || atexit(remove_root))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perfmap *growing = perfmap_create(1, getuid()), *whole = perfmap_create(1, getuid());
	int fd;

	if (root_fd < 0)
		make_root();
	unlinkat(root_fd, "tmp/perf-1.map", 0);
	fd = openat(root_fd, "tmp/perf-1.map", O_WRONLY | O_CREAT, 0600);
	for (size_t part = 0; part < 3; part++) {
		size_t from = size * part / 3, length = size * (part + 1) / 3 - from;

		if (write(fd, data + from, length) != (ssize_t)length)
			abort();
		perfmap_refresh(growing, root_file);
	}
	close(fd);
	perfmap_refresh(whole, root_file);
	for (uint64_t address = -2; address != 300; address++) {
		const char *a = perfmap_find(growing, address), *b = perfmap_find(whole, address);
		AUTO_FREE char *all_a = perfmap_candidates(growing, address, 0);
		AUTO_FREE char *all_b = perfmap_candidates(whole, address, 0);

		if (!a != !b || (a && (!*a || strcmp(a, b) != 0)))
			abort();
		if (strcmp(all_a ?: "", all_b ?: "") != 0)
			abort();
	}
	perfmap_destroy(growing);
	perfmap_destroy(whole);
	return 0;
}
