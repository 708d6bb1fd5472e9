// SPDX-License-Identifier: GPL-2.0
/* The library is loaded on first use: with curl, it takes longer to start than all of wtread. */
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#include "base/memory.h"
#include "symbols/clock.h"

#define SECOND_US 1000000LL
/* The library's own defaults, 90 s and no limit, would hold up a short profile for too long. */
#define DEFAULT_SILENCE_SECONDS 10
#define DEFAULT_DOWNLOAD_SECONDS 120
#define PAUSE_US (600 * SECOND_US)

static const char no_library[] =
	"DEBUGINFOD_URLS is set, but libdebuginfod.so.1 is missing; install libdebuginfod1";
static const char too_slow[] =
	"the debuginfod server was too slow; raise DEBUGINFOD_TIMEOUT or DEBUGINFOD_MAXTIME, or install the debug package";
static const char no_answer[] = "the debuginfod request failed; check DEBUGINFOD_URLS";

struct downloader {
	bool tried_loading;
	debuginfod_client *client;
	typeof(debuginfod_find_debuginfo) *find;
	typeof(debuginfod_end) *end;

	int64_t max_silence_us;
	int64_t max_download_us;
	int64_t started_us;
	int64_t heard_us;
	long received;
	bool gave_up;
	int64_t paused_until_us;
};

/* The progress callback has no argument of ours. */
static _Thread_local struct downloader *current;

static int check_progress(debuginfod_client *client, long done, long total)
{
	int64_t now = clock_now_us();

	(void)client;
	/* Without a total, "done" may only count the library's own loops. */
	if (total > 0 && done != current->received) {
		current->received = done;
		current->heard_us = now;
	}
	current->gave_up |= now - current->heard_us > current->max_silence_us ||
			    now - current->started_us > current->max_download_us;
	return current->gave_up;
}

static void load_library(struct downloader *downloader)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_LOCAL);
	typeof(debuginfod_set_progressfn) *set_progress;
	typeof(debuginfod_begin) *begin;

	downloader->tried_loading = true;
	if (!library)
		return;
	begin = dlsym(library, "debuginfod_begin");
	set_progress = dlsym(library, "debuginfod_set_progressfn");
	downloader->find = dlsym(library, "debuginfod_find_debuginfo");
	downloader->end = dlsym(library, "debuginfod_end");
	if (!begin || !set_progress || !downloader->find || !downloader->end)
		return;
	downloader->client = begin();
	if (downloader->client)
		set_progress(downloader->client, check_progress);
}

/* As the library reads its variables: whole seconds, and no limit unless they are positive. */
static int64_t limit_us(const char *variable, long fallback)
{
	const char *text = getenv(variable);
	long seconds = text ? strtol(text, NULL, 10) : fallback;

	return seconds > 0 && seconds < INT32_MAX ? seconds * SECOND_US : INT64_MAX;
}

struct downloader *downloader_create(void)
{
	struct downloader *downloader = xcalloc(1, sizeof(*downloader));

	downloader->max_silence_us = limit_us("DEBUGINFOD_TIMEOUT", DEFAULT_SILENCE_SECONDS);
	downloader->max_download_us = limit_us("DEBUGINFOD_MAXTIME", DEFAULT_DOWNLOAD_SECONDS);
	return downloader;
}

void downloader_destroy(struct downloader *downloader)
{
	if (downloader->client)
		downloader->end(downloader->client);
	free(downloader);
}

/* Returns the path in the library's cache, or NULL. */
static char *download(struct downloader *downloader, const struct build_id *id,
		      const char **problem)
{
	char *path = NULL;
	int fd;

	current = downloader;
	downloader->started_us = downloader->heard_us = clock_now_us();
	downloader->received = 0;
	downloader->gave_up = false;
	fd = downloader->find(downloader->client, id->bytes, (int)id->size, &path);
	if (fd >= 0) {
		close(fd);
		return path;
	}
	if (downloader->gave_up || fd == -ETIME) {
		downloader->paused_until_us = clock_now_us() + PAUSE_US;
		*problem = too_slow;
	} else if (fd != -ENOENT) {
		*problem = no_answer;
	}
	return NULL;
}

bool downloader_fetch(struct downloader *downloader, struct debugfile *file,
		      const struct build_id *id, const char **problem)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	AUTO_FREE char *path = NULL;

	if (!urls || !urls[strspn(urls, " ")] || !id->size)
		return false;
	if (!downloader->tried_loading)
		load_library(downloader);
	if (!downloader->client) {
		*problem = no_library;
		return false;
	}
	if (clock_now_us() < downloader->paused_until_us) {
		*problem = too_slow;
		return false;
	}
	path = download(downloader, id, problem);
	return path && debugfile_init_at(file, path, id);
}
