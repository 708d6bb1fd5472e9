// SPDX-License-Identifier: GPL-2.0
#include "profile/selectors.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/tables.h"

/* The kernel cuts a thread's name to this length. */
#define COMM_LENGTH 15

#define CGROUP_MOUNT "/sys/fs/cgroup"
#define HYBRID_CGROUP_MOUNT CGROUP_MOUNT "/unified"

/* @list is like "263-362,364". */
static bool lists_id(const char *list, uint32_t id)
{
	while (isdigit((unsigned char)*list)) {
		char *end;
		uint64_t first = strtoull(list, &end, 10), last = first;

		if (*end == '-')
			last = strtoull(end + 1, &end, 10);
		if (first <= id && id <= last)
			return true;
		list = end + (*end == ',');
	}
	return false;
}

/* Where "pid/tid" starts at the end of @value, or NULL. */
static const char *find_ids(const char *value)
{
	const char *slash = strrchr(value, '/'), *pid = slash;

	if (!slash || !isdigit((unsigned char)slash[1]) ||
	    slash[1 + strspn(slash + 1, "0123456789,-")])
		return NULL;
	while (pid > value && isdigit((unsigned char)pid[-1]))
		pid--;
	return pid < slash && (pid == value || pid[-1] == '-') ? pid : NULL;
}

/* As the formats show it: cleaned, and in folded lines with ':' for ';'. */
static bool is_printed_name(const char *text, size_t length, const char *name)
{
	AUTO_FREE char *clean = text_clean(tables_thread_name(name));
	AUTO_FREE char *glob = xstrndup(text, length);

	if (!strcasecmp(glob, clean) || !fnmatch(glob, clean, FNM_CASEFOLD))
		return true;
	for (char *at = clean; (at = strchr(at, ';'));)
		*at = ':';
	return !strcasecmp(glob, clean);
}

bool selects_thread(const char *value, const char *name, uint32_t pid, uint32_t tid)
{
	const char *ids = find_ids(value);
	char id[16];

	snprintf(id, sizeof(id), "%u", tid);
	if (!strcmp(value, id) || !fnmatch(value, name, FNM_CASEFOLD))
		return true;
	/* Taken literally too: a name may hold brackets, or be typed in its uncut form. */
	if (!ids)
		return !strncasecmp(value, name, COMM_LENGTH);
	return strtoull(ids, NULL, 10) == pid && lists_id(strchr(ids, '/') + 1, tid) &&
	       (ids == value || is_printed_name(value, ids - 1 - value, name));
}

/* Brackets are plain text, as in PostgreSQL's "[local]". */
bool selects_title(const char *value, const char *title)
{
	AUTO_FREE char *glob = xcalloc(2 * strlen(value) + 3, 1);
	char *end = glob;

	*end++ = '*';
	for (; *value; value++) {
		if (*value == '[' || *value == '\\')
			*end++ = '\\';
		*end++ = *value;
	}
	*end = '*';
	return *title && !fnmatch(glob, title, FNM_CASEFOLD);
}

static const char *skip_directory(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return !strncmp(path, directory, length) && (!path[length] || path[length] == '/') ?
		       path + length :
		       path;
}

bool selects_cgroup(const char *value, const char *cgroup)
{
	const char *path = skip_directory(skip_directory(value, HYBRID_CGROUP_MOUNT), CGROUP_MOUNT);
	AUTO_FREE char *glob = xasprintf("%s%s", *value == '/' ? "" : "*/", path);
	size_t length = strlen(glob);

	while (length && glob[length - 1] == '/')
		glob[--length] = '\0';
	/* systemd writes a dash in a unit's name as \x2d. */
	return *cgroup && !fnmatch(glob, cgroup, FNM_LEADING_DIR | FNM_NOESCAPE);
}
