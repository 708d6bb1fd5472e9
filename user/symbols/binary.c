// SPDX-License-Identifier: GPL-2.0
#include "symbols/binary.h"

#include <elf.h>

#include "base/memory.h"
#include "elf/golang.h"
#include "symbols/dwarf/dwarf.h"
#include "symbols/folded.h"
#include "symbols/plt.h"
#include "symbols/split_files.h"
#include "symbols/symtab.h"

/* The symbol tables, in the order in which they are tried: cheapest first. */
enum table {
	TABLE_OWN,
	TABLE_DYNAMIC,
	TABLE_SEPARATE,
	TABLE_MINI,
	TABLE_DOWNLOADED,
	TABLE_COUNT,
};

struct binary {
	struct debugfile own, separate, mini, downloaded, supplement;
	struct split_files split;
	bool tried_separate, tried_download, tried_dwarf;
	struct downloader *downloader; /* during a look-up */
	const char *problem;

	struct symtab tables[TABLE_COUNT];
	size_t tables_loaded;
	bool linker_folds;
	char *folded; /* the last look-up's name, if it was of several functions */
	struct plt plt;
	struct golang *go;
	struct debuginfo *dwarf;
};

#define ALL_FILES(binary)                                                                    \
	{                                                                                    \
		&(binary)->own, &(binary)->separate, &(binary)->mini, &(binary)->downloaded, \
			&(binary)->supplement                                                \
	}

struct binary *binary_create(const struct object *object)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));

	debugfile_init_own(&binary->own, object);
	binary->go = golang_create(binary->own.sections);
	binary->linker_folds = folded_is_possible(binary->own.sections);
	return binary;
}

void binary_destroy(void *data)
{
	struct binary *binary = data;
	struct debugfile *files[] = ALL_FILES(binary);

	debuginfo_destroy(binary->dwarf);
	split_files_deinit(&binary->split);
	free(binary->folded);
	free(binary->go);
	plt_deinit(&binary->plt);
	for (size_t i = 0; i < binary->tables_loaded; i++)
		symtab_deinit(&binary->tables[i]);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		debugfile_deinit(files[i]);
	free(binary);
}

static struct debugfile *separate_file(struct binary *binary)
{
	if (!binary->tried_separate)
		debugfile_init_separate(&binary->separate, &binary->own);
	binary->tried_separate = true;
	return &binary->separate;
}

static bool has_dwarf(const struct debugfile *file)
{
	return sections_find(file->sections, ".debug_info");
}

static struct debugfile *downloaded_file(struct binary *binary)
{
	struct build_id id = binary->own.object->build_id;

	/* A server has nothing to add to a full debug file. */
	if (!binary->tried_download && !has_dwarf(&binary->own) &&
	    !has_dwarf(separate_file(binary)) &&
	    downloader_fetch(binary->downloader, &binary->downloaded, &id, &binary->problem))
		binary->downloaded.object = binary->own.object;
	binary->tried_download = true;
	return &binary->downloaded;
}

static struct sections *file_of_table(struct binary *binary, enum table table)
{
	switch (table) {
	case TABLE_SEPARATE:
		return separate_file(binary)->sections;
	case TABLE_MINI:
		debugfile_init_mini(&binary->mini, &binary->own);
		return binary->mini.sections;
	case TABLE_DOWNLOADED:
		return downloaded_file(binary)->sections;
	default:
		return binary->own.sections;
	}
}

static bool table_holds(struct binary *binary, enum table table, uint64_t address)
{
	if (table == binary->tables_loaded) {
		symtab_init(&binary->tables[table], file_of_table(binary, table),
			    table == TABLE_DYNAMIC ? SHT_DYNSYM : SHT_SYMTAB);
		binary->tables_loaded++;
	}
	return symtab_find(&binary->tables[table], address);
}

/* The first that holds @address; or the last. */
static const struct symtab *find_table(struct binary *binary, uint64_t address)
{
	enum table table = 0;

	while (!table_holds(binary, table, address) && table + 1 < TABLE_COUNT)
		table++;
	/* An exported function may have been folded with one that only the debug file lists. */
	if (table == TABLE_DYNAMIC && binary->linker_folds &&
	    table_holds(binary, TABLE_SEPARATE, address))
		table = TABLE_SEPARATE;
	return &binary->tables[table];
}

static void load_dwarf(struct binary *binary)
{
	struct debugfile *file = &binary->own;
	struct build_id id;

	binary->tried_dwarf = true;
	if (!has_dwarf(file))
		file = separate_file(binary);
	if (!has_dwarf(file))
		file = downloaded_file(binary);
	if (!has_dwarf(file))
		return;
	if (!debugfile_init_supplement(&binary->supplement, file, &id) && id.size &&
	    !downloader_fetch(binary->downloader, &binary->supplement, &id, &binary->problem))
		binary->problem =
			"its dwz file is missing, so inlined frames are too; install the whole debug package";
	binary->split.debug = file;
	binary->dwarf = debuginfo_create(file->sections, binary->supplement.sections,
					 split_files_next, &binary->split);
}

/* Returns binary_result.may_be_twin. */
static bool find_function(struct binary *binary, uint64_t address,
			  const struct symbols_options *options, struct chain *chain)
{
	const struct symtab *table = find_table(binary, address);
	const char *name = symtab_find(table, address);

	free(binary->folded);
	binary->folded = folded_name(table, address, binary->linker_folds);
	/* Its inlined calls and lines would be those of just one of the functions. */
	if (binary->folded) {
		chain_push(chain, binary->folded, NULL, 0);
		return false;
	}
	if (options->inlines || options->lines) {
		if (!binary->tried_dwarf)
			load_dwarf(binary);
		if (binary->dwarf)
			debuginfo_find(binary->dwarf, address, options->lines, chain);
	}
	if (!chain->count)
		chain_push(chain, name, NULL, 0);
	else if (name)
		chain->frames[chain->count - 1].name = name;
	return name && binary->linker_folds && table == &binary->tables[TABLE_DYNAMIC];
}

static void find_go_function(const struct golang *go, uint64_t address,
			     const struct symbols_options *options, struct chain *chain)
{
	struct go_function function;
	const char *callee;

	/* A function's line table ends where it does, so foreign code after it is not named. */
	if (!golang_function(go, address, &function) || !function.name ||
	    golang_line(go, &function, address) < 0)
		return;
	do {
		int32_t line = options->lines ? golang_line(go, &function, address) : 0;
		const char *file = line > 0 ? golang_file(go, &function, address) : NULL;

		callee = NULL;
		if ((options->inlines || options->lines) && chain->count < SYMBOLS_MAX_FRAMES - 1)
			callee = golang_leave_inlined(go, &function, &address);
		chain_push(chain, callee ? callee : function.name, file, line);
	} while (callee);
}

static const char *find_stub(struct binary *binary, uint64_t address)
{
	struct plt_target target;

	if (!plt_find(&binary->plt, binary->own.sections, address, &target))
		return NULL;
	return target.name ? target.name :
			     symtab_find(find_table(binary, target.resolver), target.resolver);
}

struct binary_result binary_find(struct binary *binary, uint64_t address,
				 const struct symbols_options *options,
				 struct downloader *downloader, struct chain *chain)
{
	struct debugfile *files[] = ALL_FILES(binary);
	bool is_stub = plt_holds(binary->own.sections, address), may_be_twin = false, is_cut;

	binary->downloader = downloader;
	if (is_stub)
		chain_push(chain, find_stub(binary, address), NULL, 0);
	else if (binary->go)
		find_go_function(binary->go, address, options, chain);
	if (!chain->count)
		may_be_twin = find_function(binary, address, options, chain);

	is_cut = split_files_close(&binary->split) || debuginfo_gave_up(binary->dwarf);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		debugfile_close(files[i]);
		is_cut |= files[i]->sections && files[i]->sections->hit_limit;
	}
	if (is_cut)
		binary->problem =
			"its debug information is too large or corrupt, and was read in part; try --no-inline";
	else if (binary->split.any_missing)
		binary->problem =
			"a .dwo file is missing or from another build, so inlined frames are missing; put the .dwo files, or a .dwp, beside it";
	if (!chain->frames[chain->count - 1].name && object_has_changed(binary->own.object))
		binary->problem = "it was changed while it was in use; profile again";
	return (struct binary_result){ is_stub,
				       has_dwarf(&binary->separate) ||
					       has_dwarf(&binary->downloaded),
				       may_be_twin, binary->problem };
}
