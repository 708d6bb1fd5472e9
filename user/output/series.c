// SPDX-License-Identifier: GPL-2.0
#include "output/series.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/vec.h"
#include "formats/format.h"
#include "output/file.h"

/* Two times that differ in every field, and in daylight saving. */
#define SOME_TIME 1578272461
#define OTHER_TIME 1629562953

/* The coarsest step of a modification time, which is FAT's. */
#define TIME_STEP_SECONDS 2

struct member {
	const char *path;
	struct timespec modified;
	uint64_t bytes;
	bool redated;
};

/* False if the name would be empty or too long. */
static bool expand(const char *pattern, const struct tm *time, char name[PATH_MAX])
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	return strftime(name, PATH_MAX, pattern, time) > 0;
#pragma GCC diagnostic pop
}

static bool expand_local(const char *pattern, time_t when, char name[PATH_MAX])
{
	struct tm time;

	return localtime_r(&when, &time) && expand(pattern, &time, name);
}

/* strptime is lenient about blanks, case and zeros, so the time must also give @name back. */
static bool gives_name(const char *pattern, const char *name)
{
	struct tm time = { .tm_mday = 1, .tm_year = 100 };
	const char *end = strptime(name, pattern, &time);
	char again[PATH_MAX];

	return end && !*end && expand(pattern, &time, again) && strcmp(again, name) == 0;
}

int series_validate(const char *pattern, bool needs_time, bool will_prune, struct error *err)
{
	AUTO_FREE char *clean = text_clean(pattern);
	char some[PATH_MAX], other[PATH_MAX];

	if (!expand_local(pattern, SOME_TIME, some) || !expand_local(pattern, OTHER_TIME, other))
		return error_set(err, "the name '%.200s' is too long; give a shorter one", clean);
	if (needs_time && strcmp(some, other) == 0)
		return error_set(
			err,
			"--every needs a new name for each file, and '%.200s' has no time in it; use strftime fields, like -o 'wall-%%Y%%m%%d-%%H%%M%%S.pb.gz'",
			clean);
	if (will_prune && !(gives_name(pattern, some) && gives_name(pattern, other)))
		return error_set(
			err,
			"--keep cannot tell which files '%.200s' produced; use fields like %%Y %%m %%d %%H %%M %%S, %%F, %%T or %%s",
			clean);
	return 0;
}

char *series_next_name(const char *pattern, time_t time)
{
	char plain[PATH_MAX];
	struct stat status;
	char *name;
	int stem;

	if (!expand_local(pattern, time, plain))
		return xstrdup(pattern);
	stem = (int)(strlen(plain) - format_ending_length(plain));
	name = xstrdup(plain);
	for (unsigned int number = 1;; number++) {
		/* A killed run's FILE.part may be a readable recording, so it takes the name. */
		AUTO_FREE char *part = xasprintf("%s.part", name);

		if (lstat(name, &status) < 0 && lstat(part, &status) < 0)
			return name;
		free(name);
		name = xasprintf("%.*s.%u%s", stem, plain, number, plain + stem);
	}
}

static bool is_member(const char *pattern, const char *name)
{
	size_t stem = strlen(name) - format_ending_length(name), digits = stem;
	AUTO_FREE char *plain = NULL;

	if (gives_name(pattern, name))
		return true;
	while (digits && isdigit((unsigned char)name[digits - 1]))
		digits--;
	if (digits == stem || !digits || name[digits - 1] != '.' || name[digits] == '0')
		return false;
	plain = xasprintf("%.*s%s", (int)digits - 1, name, name + stem);
	/* A number after the ending is someone else's, as in a backup. */
	return format_ending_length(plain) == strlen(name) - stem && gives_name(pattern, plain);
}

static bool is_left_over(const char *pattern, const char *name)
{
	const char *ending = strrchr(name, '.');
	AUTO_FREE char *whole = NULL;

	if (!ending || strcmp(ending, ".part") != 0)
		return false;
	whole = xstrndup(name, ending - name);
	return is_member(pattern, whole) && !output_part_is_in_use(name);
}

/* A glob that finds at least the series: a wildcard for each field, the number and ".part". */
static char *to_glob(const char *pattern)
{
	const char *ending = pattern + strlen(pattern) - format_ending_length(pattern);
	VEC(char) glob = {};

	for (const char *at = pattern;; at++) {
		if (at == ending)
			vec_push(&glob, '*');
		if (!*at)
			break;
		if (*at == '%' && at[1]) {
			at += strspn(at + 1, "_-^#EO0123456789");
			at += at[1] != '\0';
			if (*at == 'D' || *at == 'x')
				vec_append(&glob, "*/*/", 4);
			vec_push(&glob, '*');
			continue;
		}
		if (strchr("*?[\\", *at))
			vec_push(&glob, '\\');
		vec_push(&glob, *at);
	}
	vec_append(&glob, "*", 2);
	return glob.items;
}

static int compare_times(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? COMPARE(a.tv_sec, b.tv_sec) : COMPARE(a.tv_nsec, b.tv_nsec);
}

/* By modification time: a name may hold only the time of day, or repeat an hour in autumn. */
static int oldest_first(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	size_t a_stem = strlen(a->path) - format_ending_length(a->path);
	size_t b_stem = strlen(b->path) - format_ending_length(b->path);
	int order = compare_times(a->modified, b->modified);

	if (!order) {
		AUTO_FREE char *a_name = xstrndup(a->path, a_stem);
		AUTO_FREE char *b_name = xstrndup(b->path, b_stem);

		order = strverscmp(a_name, b_name);
	}
	return order;
}

/* Also removes the directories that the pattern's fields named, once they are empty. */
static void remove_member(const char *pattern, const char *path)
{
	AUTO_FREE char *rest = xstrdup(path);
	char *named = rest + strcspn(pattern, "%"), *slash;

	unlink(path);
	while ((slash = strrchr(named, '/'))) {
		*slash = '\0';
		if (rmdir(rest) < 0)
			break;
	}
}

/*
 * After the clock was set back, older files seem newer than @newest, or than now if that is NULL.
 * They get earlier times, so that every later run sees the true order without a file of state.
 */
static void redate(struct member *members, size_t count, const char *newest)
{
	struct timespec next;
	struct stat status;

	clock_gettime(CLOCK_REALTIME, &next);
	if (newest && lstat(newest, &status) == 0)
		next = status.st_mtim;
	for (size_t i = count; i--;) {
		members[i].redated = compare_times(members[i].modified, next) >= 0;
		if (members[i].redated)
			members[i].modified =
				(struct timespec){ next.tv_sec - TIME_STEP_SECONDS, 0 };
		next = members[i].modified;
	}
	/* Oldest first, so that the order holds if we are killed halfway. */
	for (size_t i = 0; i < count; i++) {
		const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, members[i].modified };

		if (members[i].redated)
			utimensat(AT_FDCWD, members[i].path, times, AT_SYMLINK_NOFOLLOW);
	}
}

/* Whole blocks, unless the file system compresses, or has not given the file any yet. */
static uint64_t bytes_on_disk(const struct stat *status)
{
	return MAX(status->st_size, status->st_blocks * S_BLKSIZE);
}

void series_prune(const char *pattern, uint64_t keep, uint64_t size, const char *newest)
{
	AUTO_FREE char *wildcards = to_glob(pattern);
	VEC(struct member) older = {};
	uid_t owner = output_owner();
	glob_t found = {};
	size_t removed = 0;
	struct stat status;
	uint64_t bytes = newest && !lstat(newest, &status) ? bytes_on_disk(&status) : 0;

	glob(wildcards, GLOB_NOSORT | GLOB_PERIOD, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];

		if ((newest && strcmp(path, newest) == 0) || lstat(path, &status) < 0 ||
		    !S_ISREG(status.st_mode) ||
		    (status.st_uid != owner && status.st_uid != geteuid()))
			continue;
		/* An empty FILE.part does not count, or a crash loop would push profiles out. */
		if (is_member(pattern, path) || (status.st_size && is_left_over(pattern, path)))
			vec_push(&older, (struct member){ .path = path,
							  .modified = status.st_mtim,
							  .bytes = bytes_on_disk(&status) });
		else if (is_left_over(pattern, path))
			remove_member(pattern, path);
	}
	if (older.count) {
		vec_sort(&older, oldest_first);
		vec_for_each(member, &older)
			bytes += member->bytes;
		while (older.count - removed > (bytes > size ? 0 : keep - !!newest)) {
			bytes -= older.items[removed].bytes;
			remove_member(pattern, older.items[removed++].path);
		}
		redate(older.items + removed, older.count - removed, newest);
	}
	vec_free(&older);
	globfree(&found);
}
