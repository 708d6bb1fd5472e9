// SPDX-License-Identifier: GPL-2.0
#include "symbols/perfmap.h"

#include <ctype.h>
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "elf/cache.h"
#include "elf/file.h"
#include "symbols/demangle.h"

#define MAX_NAME 1024
#define MAX_MEMORY (128 << 20)
#define OR_OTHERS DEMANGLE_OR "others"
#define ENTRY_OVERHEAD 96
#define BUFFER_SIZE 32768
#define TAIL_SIZE 256
#define MIN_INTERVAL_MS 2
/* A large file that is rewritten without end gets no more than this part of our time. */
#define LARGE_FILE (1 << 20)
#define TIME_SHARE 20
/* After this long, a file has stopped growing. Unless it ends where a writer's buffer would. */
#define QUIET_SECONDS 2
#define WRITER_BUFFER 4096

static const char advice_incomplete[] = "some JIT code is not listed in this file";
static const char advice_unfinished[] =
	"some JIT code is not listed, and the last line seems cut short; have the runtime flush it, with a newline";
static const char advice_malformed[] =
	"some lines were ignored; each must be START SIZE NAME, with hexadecimal numbers";
static const char advice_irregular[] =
	"ignored, since it is a link or not a regular file; remove it";
static const char advice_foreign[] =
	"ignored, since it belongs to neither the process's user nor root; remove it";
static const char advice_huge[] = "ignored, since it is too large; have the runtime list less";
static const char advice_unreadable[] = "cannot be read; check its permissions";

struct extent {
	uint64_t start;
	uint64_t end;
	uint64_t since_ns; /* it had replaced other code by then; 0 if there was none */
};

/* Entries never overlap: a new one cuts its range out of the others. */
struct code {
	struct extent at; /* first, so that an extent alone is a key */
	char name[]; /* followed by a second string: that other code's name, or "" */
};

struct codes {
	void *tree;
	size_t memory;
};

/* What a new line's addresses were called before. */
struct past {
	uint64_t since_ns;
	char name[MAX_NAME + sizeof(OR_OTHERS)];
};

struct perfmap {
	char path[32];
	uint32_t uid;
	const char *advice;
	uint64_t due_ms;
	size_t wasted; /* bytes that were read and then forgotten */

	struct codes codes;
	struct codes former; /* from before the file was rewritten, and not listed again so far */
	uint64_t charged;

	struct stat seen;
	uint64_t written_ns; /* its mtime, by CLOCK_MONOTONIC */
	off_t consumed;
	bool in_long_line;
	bool is_final, took_last_line;
	uint64_t version;
	char tail[TAIL_SIZE]; /* the last bytes consumed, which tell growth from rewriting */
	size_t tail_size;
};

static int compare_overlap(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct code *find_overlap(const struct codes *codes, uint64_t start, uint64_t end)
{
	struct extent key = { .start = start, .end = end };
	struct code **found = tfind(&key, &codes->tree, compare_overlap);

	return found ? *found : NULL;
}

static const char *earlier_name(const struct code *code)
{
	return code->name + strlen(code->name) + 1;
}

static void insert(struct codes *codes, struct extent at, const char *name, const char *earlier)
{
	size_t size = strlen(name) + strlen(earlier);
	struct code *code = xmalloc(sizeof(*code) + size + 2);

	code->at = at;
	stpcpy(stpcpy(code->name, name) + 1, earlier);
	if (tsearch(code, &codes->tree, compare_overlap))
		codes->memory += ENTRY_OVERHEAD + size;
	else
		free(code);
}

static void note_past(struct past *past, const struct code *old, const char *name, uint64_t now_ns)
{
	bool is_same = !strcmp(old->name, name);
	bool has_more = past->since_ns || (!is_same && old->at.since_ns);

	if (is_same && !old->at.since_ns)
		return;
	if (!past->since_ns)
		stpcpy(past->name, is_same ? earlier_name(old) : old->name);
	if (has_more && !strstr(past->name, OR_OTHERS))
		stpcpy(past->name + strlen(past->name), OR_OTHERS);
	past->since_ns = MAX(past->since_ns, is_same ? old->at.since_ns : now_ns);
}

static void cut_out(struct codes *codes, struct extent at, const char *name, struct past *past)
{
	struct code *old;

	while ((old = find_overlap(codes, at.start, at.end))) {
		struct extent below = old->at, above = old->at;
		const char *earlier = earlier_name(old);

		note_past(past, old, name, at.since_ns);
		tdelete(old, &codes->tree, compare_overlap);
		codes->memory -= ENTRY_OVERHEAD + strlen(old->name) + strlen(earlier);
		below.end = at.start;
		above.start = at.end;
		if (below.start < below.end)
			insert(codes, below, old->name, earlier);
		if (above.start < above.end)
			insert(codes, above, old->name, earlier);
		free(old);
	}
}

static void add_code(struct perfmap *map, uint64_t start, uint64_t end, const char *name)
{
	struct extent at = { start, end, map->written_ns };
	struct past past = {};

	cut_out(&map->former, at, name, &past);
	cut_out(&map->codes, at, name, &past);
	at.since_ns = past.since_ns;
	insert(&map->codes, at, name, past.name);
}

static void free_codes(struct codes *codes)
{
	tdestroy(codes->tree, free);
	*codes = (struct codes){};
}

static void start_again(struct perfmap *map)
{
	if (map->codes.tree) {
		free_codes(&map->former);
		map->former = map->codes;
		map->codes = (struct codes){};
	}
	map->wasted += map->consumed;
	map->consumed = 0;
	map->tail_size = 0;
	map->in_long_line = false;
}

static void forget(struct perfmap *map)
{
	start_again(map);
	free_codes(&map->former);
	cache_charge(&map->charged, 0);
}

/* Reads a number and the blanks after it. */
static bool parse_number(const char **text, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, 16);
	*text = end + strspn(end, " \t");
	return !errno && *text != end;
}

static void parse_line(struct perfmap *map, const char *line)
{
	static uint64_t last_version;
	uint64_t start, size;
	size_t length;

	if (!strncmp(line, "\xef\xbb\xbf", 3))
		line += 3;
	line += strspn(line, " \t\r");
	if (!*line)
		return;
	if (!parse_number(&line, &start) || !parse_number(&line, &size) || start + size < start) {
		map->advice = advice_malformed;
		return;
	}
	for (length = strnlen(line, MAX_NAME); length && isspace((unsigned char)line[length - 1]);)
		length--;
	if (size && length) {
		char name[MAX_NAME + 1];

		*(char *)mempcpy(name, line, length) = '\0';
		add_code(map, start, start + size, name);
		map->version = ++last_version;
	}
}

/* Returns how many bytes it used. A line without its newline may be half written, and waits. */
static size_t parse_lines(struct perfmap *map, char *buffer, size_t size)
{
	char *line = buffer, *newline;

	while ((newline = memchr(line, '\n', buffer + size - line))) {
		*newline = '\0';
		if (!map->in_long_line)
			parse_line(map, line);
		map->in_long_line = false;
		line = newline + 1;
	}
	if (line != buffer || size < BUFFER_SIZE)
		return line - buffer;
	buffer[size - 1] = '\0';
	if (!map->in_long_line)
		parse_line(map, buffer);
	map->in_long_line = true;
	return size;
}

static bool has_only_grown(const struct perfmap *map, struct file *file, const struct stat *now)
{
	char tail[TAIL_SIZE];

	return now->st_dev == map->seen.st_dev && now->st_ino == map->seen.st_ino &&
	       now->st_size > map->seen.st_size &&
	       file_read(file, tail, map->tail_size, map->consumed - (off_t)map->tail_size) ==
		       (ssize_t)map->tail_size &&
	       !memcmp(tail, map->tail, map->tail_size);
}

static bool fits_in_memory(struct perfmap *map)
{
	size_t both = map->codes.memory + map->former.memory;

	if (both <= MAX_MEMORY && cache_charge(&map->charged, both))
		return true;
	free_codes(&map->former);
	return map->codes.memory <= MAX_MEMORY && cache_charge(&map->charged, map->codes.memory);
}

static void read_new_lines(struct perfmap *map, struct file *file, off_t file_size)
{
	char buffer[BUFFER_SIZE];

	while (map->consumed < file_size && fits_in_memory(map)) {
		ssize_t size = file_read(file, buffer, MIN(BUFFER_SIZE, file_size - map->consumed),
					 map->consumed);
		size_t used = size > 0 ? parse_lines(map, buffer, size) : 0;

		if (!used)
			break;
		map->consumed += (off_t)used;
	}
	map->tail_size = MIN(TAIL_SIZE, map->consumed);
	if (file_read(file, map->tail, map->tail_size, map->consumed - (off_t)map->tail_size) < 0)
		map->advice = advice_unreadable;
}

/* Not 0, and not in the future, whatever the file's owner has set. */
static uint64_t written_ns(const struct stat *status)
{
	__int128 ns = (__int128)status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec -
		      (int64_t)clock_offset_ns();
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	return MAX(1, MIN(ns, now_ns));
}

static void update(struct perfmap *map, struct file *file, const struct stat *now)
{
	if (now->st_ino == map->seen.st_ino && now->st_size == map->seen.st_size &&
	    now->st_ctim.tv_sec == map->seen.st_ctim.tv_sec &&
	    now->st_ctim.tv_nsec == map->seen.st_ctim.tv_nsec)
		return;
	if (!map->consumed || !has_only_grown(map, file, now)) {
		start_again(map);
		map->advice = advice_incomplete;
	}
	map->seen = *now;
	map->written_ns = written_ns(now);
	map->took_last_line = false;
	if (now->st_size <= PERFMAP_MAX_FILE)
		read_new_lines(map, file, now->st_size);
	/* The lines that were not read may override any that were. */
	if (now->st_size > PERFMAP_MAX_FILE || !fits_in_memory(map)) {
		forget(map);
		map->advice = advice_huge;
	}
}

/* It is not consumed, so that it is read again if it does go on. */
static void take_last_line(struct perfmap *map, struct file *file)
{
	off_t size = map->seen.st_size - map->consumed;
	char line[BUFFER_SIZE];

	if (map->took_last_line || map->in_long_line || map->advice == advice_huge || size <= 0 ||
	    size >= BUFFER_SIZE || map->seen.st_size % WRITER_BUFFER == 0 ||
	    (!map->is_final &&
	     (int64_t)(clock_ns(CLOCK_REALTIME) / NS_PER_SECOND) - QUIET_SECONDS <=
		     map->seen.st_mtim.tv_sec) ||
	    file_read(file, line, size, map->consumed) != size)
		return;
	line[size] = '\0';
	parse_line(map, line);
	map->took_last_line = true;
}

void perfmap_refresh(struct perfmap *map, struct file *root)
{
	struct stat now;
	struct file *file = file_open_in(root, map->path, false);

	if (!file) {
		if (errno != ENOENT)
			map->advice = errno == EINVAL ? advice_irregular : advice_unreadable;
		return;
	}
	/* Anyone can write to /tmp, and with a hard link could plant a file that root owns. */
	if (file_stat(file, &now)) {
		map->advice = advice_unreadable;
	} else if (now.st_uid != map->uid && now.st_uid != 0) {
		map->advice = advice_foreign;
	} else if (now.st_nlink > 1) {
		map->advice = advice_irregular;
	} else {
		update(map, file, &now);
		take_last_line(map, file);
	}
	file_put(file);
}

void perfmap_refresh_if_due(struct perfmap *map, struct file *root)
{
	uint64_t start = clock_now_ms(), end;
	size_t wasted = map->wasted;

	if (start < map->due_ms)
		return;
	perfmap_refresh(map, root);
	end = clock_now_ms();
	map->due_ms = end + MIN_INTERVAL_MS;
	if (map->wasted - wasted > LARGE_FILE)
		map->due_ms += (end - start) * TIME_SHARE;
}

struct perfmap *perfmap_create(uint32_t pid, uint32_t uid)
{
	struct perfmap *map = xcalloc(1, sizeof(*map));

	(void)snprintf(map->path, sizeof(map->path), PERFMAP_PREFIX "%u.map", pid);
	map->uid = uid;
	return map;
}

void perfmap_destroy(void *map)
{
	forget(map);
	free(map);
}

void perfmap_expect_no_more(struct perfmap *map)
{
	map->is_final = true;
}

uint64_t perfmap_version(const struct perfmap *map)
{
	return map->version;
}

static const struct code *find_code(const struct perfmap *map, uint64_t address)
{
	return address + 1 ? find_overlap(&map->codes, address, address + 1) : NULL;
}

const char *perfmap_find(const struct perfmap *map, uint64_t address)
{
	const struct code *code = find_code(map, address);

	return code ? code->name : NULL;
}

bool perfmap_was_reused(const struct perfmap *map, uint64_t address)
{
	const struct code *code = find_code(map, address);

	return code && code->at.since_ns;
}

char *perfmap_candidates(const struct perfmap *map, uint64_t address, uint64_t time_ns)
{
	const struct code *code = find_code(map, address);

	return code && time_ns < code->at.since_ns ?
		       xasprintf("%s" DEMANGLE_OR "%s", code->name, earlier_name(code)) :
		       NULL;
}

const char *perfmap_path(const struct perfmap *map)
{
	return map->path;
}

const char *perfmap_advice(const struct perfmap *map)
{
	if (map->advice == advice_incomplete && map->consumed < map->seen.st_size &&
	    !map->took_last_line)
		return advice_unfinished;
	return map->advice;
}
