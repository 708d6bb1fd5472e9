// SPDX-License-Identifier: GPL-2.0
#include "symbols/folded.h"

#include "base/memory.h"
#include "symbols/demangle.h"

#define MAX_SHOWN (DEMANGLE_MAX_CHOICES - 1)
#define MAX_COMMENT 4096

struct function {
	const struct alias *alias;
	char *stem; /* its name without what differs among the aliases of one function */
	bool is_mangled;
};

bool folded_is_possible(struct sections *file)
{
	struct section *frames = sections_find(file, ".eh_frame");
	struct section *text = sections_find(file, ".text");
	struct cursor comment = section_view(sections_find(file, ".comment"), 0, MAX_COMMENT);

	/* Packagers strip the comment, but lld and mold also put constants before the code. */
	return sections_find(file, ".note.gnu.gold-version") ||
	       (frames && text && frames->address < text->address) ||
	       (comment.left && (memmem(comment.at, comment.left, "Linker: ", 8) ||
				 memmem(comment.at, comment.left, "mold ", 5)));
}

static struct function describe(const struct alias *alias)
{
	AUTO_FREE char *unversioned = xstrndup(alias->name, strcspn(alias->name, "@"));
	const char *bare = unversioned + strspn(unversioned, "_");
	char *readable = demangle(unversioned);
	size_t length = strcspn(bare, ".");

	if (readable)
		return (struct function){ alias, readable, true };
	if (length > 2 && !strncmp(bare + length - 2, "64", 2))
		length -= 2;
	return (struct function){ alias, xstrndup(bare, length), false };
}

/* As __libc_read is to read. */
static bool is_inner_name(const struct function *inner, const struct function *outer)
{
	return inner->alias->name[0] == '_' && strstr(inner->stem, outer->stem);
}

/* It needs one that no other file can see. C libraries give their functions many reserved names. */
static bool compiler_may_fold(const struct alias *a, const struct alias *b)
{
	return (a->is_local || b->is_local) && a->name[0] != '_' && b->name[0] != '_';
}

static bool are_one(const struct function *a, const struct function *b, bool linker_folds)
{
	if (!strcmp(a->stem, b->stem))
		return true;
	if (a->is_mangled && b->is_mangled)
		return false;
	if ((a->alias->is_weak && !a->is_mangled) || (b->alias->is_weak && !b->is_mangled) ||
	    (!a->is_mangled && !b->is_mangled && (is_inner_name(a, b) || is_inner_name(b, a))))
		return true;
	return !linker_folds && !compiler_may_fold(a->alias, b->alias);
}

static char *join(const struct function *functions, size_t count)
{
	char *text = xstrdup("");

	for (size_t i = 0; i < count; i++) {
		const char *name = i < MAX_SHOWN ? functions[i].alias->name : "others";
		AUTO_FREE char *before = text;

		text = xasprintf("%s%s%.*s", before, i ? DEMANGLE_OR : "", (int)strcspn(name, "@"),
				 name);
	}
	return text;
}

char *folded_name(const struct symtab *symtab, uint64_t address, bool linker_folds)
{
	struct alias aliases[SYMTAB_MAX_ALIASES];
	size_t count = symtab_aliases(symtab, address, aliases), found = 0;
	struct function functions[MAX_SHOWN + 1];
	char *text;

	/* A C library gives its functions reserved names too, and hides some of the others. */
	for (size_t i = 0; i < count && !linker_folds; i++)
		if (!strncmp(aliases[i].name, "__", 2))
			return NULL;
	for (size_t i = 0; count > 1 && i < count && found <= MAX_SHOWN; i++) {
		struct function function;
		size_t known = 0;

		if (!aliases[i].size || aliases[i].size != aliases[0].size)
			continue;
		function = describe(&aliases[i]);
		while (known < found && !are_one(&functions[known], &function, linker_folds))
			known++;
		if (known == found)
			functions[found++] = function;
		else
			free(function.stem);
	}
	text = found > 1 ? join(functions, found) : NULL;
	while (found)
		free(functions[--found].stem);
	return text;
}
