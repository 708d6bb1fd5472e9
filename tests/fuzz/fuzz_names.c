// SPDX-License-Identifier: GPL-2.0
/* An ELF file, through sections, symbol tables, the PLT, debug links, MiniDebugInfo and DWARF. */
#include <elf.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "../unit/support/lone_object.h"
#include "base/memory.h"
#include "elf/debugfile.h"
#include "symbols/dwarf/dwarf.h"
#include "symbols/symbols.h"

static void check(const struct symbol_frame *frames, size_t count)
{
	if (!count || count > SYMBOLS_MAX_FRAMES)
		abort();
	for (size_t i = 0; i < count; i++)
		if (!strlen(frames[i].name) || frames[i].inlined != (i > 0) ||
		    (frames[i].file && strlen(frames[i].file) > 16384))
			abort();
}

static struct sections *itself(void *file, const char *directory, const char *name,
			       unsigned int *attempt)
{
	(void)directory;
	(void)name;
	return (*attempt)++ ? NULL : file;
}

static void resolve_code(struct object *object, struct sections *file)
{
	struct symbols *symbols = symbols_create(&(struct symbols_options){ true, true });
	/* No supplement or split unit is ever found, so the file also plays its own. */
	struct debuginfo *info = debuginfo_create(file, file, itself, file);
	const struct symbol_frame *frames;
	const struct section *section;
	int left = 48;

	for (size_t i = 0; (section = sections_at(file, i)); i++) {
		for (int part = 0; (section->flags & SHF_EXECINSTR) && part < 12 && left; part++) {
			uint64_t address = section->address + section->memory_size / 12 * part;
			size_t count = symbols_resolve(symbols, object, address, &frames);
			struct chain chain;

			check(frames, count);
			chain.count = 0;
			if (info)
				debuginfo_find(info, address, true, &chain);
			left--;
		}
	}
	debuginfo_destroy(info);
	symbols_destroy(symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sections *file = sections_from_image(xmemdup(data, size), size);
	int fd = memfd_create("input", 0);
	struct spaces *spaces;

	unsetenv("DEBUGINFOD_URLS");
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	resolve_code(lone_object(&spaces, MAP_KIND_FILE, fd, "/bin/input", -1, 0), file);
	spaces_destroy(spaces);
	sections_destroy(file);
	close(fd);
	return 0;
}
