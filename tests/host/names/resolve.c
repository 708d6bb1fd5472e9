// SPDX-License-Identifier: GPL-2.0
/*
 * Names addresses as wtread does, without the module.
 *
 *	resolve [-l(ines)] [-i(nlines)] [-d(emangle)] [-r ROOT] PATH-IN-ROOT | -j PID | -v(DSO)
 *
 * Each line of input is a hexadecimal address, and gets one line of output: for each frame,
 * outermost first, its name, file and line, all separated by tabs. Late names and gaps go to
 * standard error, and with RESOLVE_DOUBTS in the environment, so do doubts.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../unit/support/lone_object.h"
#include "base/memory.h"
#include "symbols/demangle.h"
#include "symbols/symbols.h"

static void answer(struct symbols *symbols, struct object *object, bool readable)
{
	const struct symbol_frame *frames;
	char line[64];

	while (fgets(line, sizeof(line), stdin)) {
		size_t count = symbols_resolve(symbols, object, strtoull(line, NULL, 16), &frames);

		for (size_t i = 0; i < count; i++) {
			AUTO_FREE char *name = readable ? demangle(frames[i].name) : NULL;

			printf("%s\t%s\t%u%c", name ? name : frames[i].name,
			       frames[i].file ? frames[i].file : "", frames[i].line,
			       i + 1 < count ? '\t' : '\n');
		}
		fflush(stdout);
	}
}

static void report_late(void *context, const struct object *object, const char *was,
			const char *name)
{
	(void)context;
	(void)object;
	fprintf(stderr, "%s is %s\n", was, name);
}

static void report_gaps(struct symbols *symbols)
{
	const struct symbols_gap *gaps;
	size_t count;

	symbols_look_again(symbols, true, report_late, NULL);
	count = symbols_gaps(symbols, &gaps);
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "%s: %s\n", gaps[i].path, gaps[i].advice);
	count = symbols_doubts(symbols, &gaps);
	for (size_t i = 0; i < count && getenv("RESOLVE_DOUBTS"); i++)
		fprintf(stderr, "uncertain: %s: %s\n", gaps[i].path, gaps[i].advice);
}

int main(int argc, char **argv)
{
	struct symbols_options options = {};
	enum map_kind kind = MAP_KIND_FILE;
	const char *root = "/", *path = "";
	bool readable = false;
	struct symbols *symbols;
	struct spaces *spaces;
	int option, root_fd, fd = -1;
	uint32_t pid = 0;

	while ((option = getopt(argc, argv, "lidr:j:v")) != -1) {
		options.lines |= option == 'l';
		options.inlines |= option == 'i';
		readable |= option == 'd';
		if (option == 'r')
			root = optarg;
		if (option == 'j')
			pid = strtoul(optarg, NULL, 10);
		if (option == 'j' || option == 'v')
			kind = option == 'j' ? MAP_KIND_ANONYMOUS : MAP_KIND_VDSO;
	}
	root_fd = open(root, O_PATH | O_DIRECTORY);
	if (optind < argc) {
		path = argv[optind];
		fd = openat(root_fd, path + (*path == '/'), O_RDONLY);
	}
	if (root_fd < 0 || (kind == MAP_KIND_FILE && fd < 0)) {
		perror(path);
		return 1;
	}
	symbols = symbols_create(&options);
	answer(symbols, lone_object(&spaces, kind, fd, path, root_fd, pid), readable);
	report_gaps(symbols);
	symbols_destroy(symbols);
	spaces_destroy(spaces);
	return 0;
}
