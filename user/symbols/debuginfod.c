// SPDX-License-Identifier: GPL-2.0
/* The library is loaded on first use: with curl, it takes longer to start than all of wtread. */
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/deadline.h"
#include "base/memory.h"

#define SECOND_MS 1000ULL
/* The library's own defaults, 90 s and no limit, would hold up a short profile for too long. */
#define DEFAULT_SILENCE_SECONDS 10
#define DEFAULT_DOWNLOAD_SECONDS 120
#define PAUSE_MS (600 * SECOND_MS)

static const char no_library[] =
	"DEBUGINFOD_URLS is set, but libdebuginfod.so.1 is missing; install libdebuginfod1";
static const char too_slow[] =
	"the debuginfod server was too slow; raise DEBUGINFOD_TIMEOUT or DEBUGINFOD_MAXTIME, or install the debug package";
static const char interrupted[] =
	"the debuginfod download was cut short by a signal; profile again";
static const char no_answer[] = "the debuginfod request failed; check DEBUGINFOD_URLS";

struct downloader {
	bool tried_loading;
	debuginfod_client *client;
	typeof(debuginfod_find_debuginfo) *find;
	typeof(debuginfod_end) *end;

	uint64_t max_silence_ms;
	uint64_t max_download_ms;
	uint64_t started_ms;
	uint64_t heard_ms;
	long received;
	bool gave_up;
	uint64_t paused_until_ms;
};

/* The progress callback has no argument of ours. */
static _Thread_local struct downloader *current;

static int check_progress(debuginfod_client *client, long done, long total)
{
	uint64_t now = clock_now_ms();

	(void)client;
	/*
	 * Until a server answers, @done counts these calls. Then it counts bytes, but @total stays
	 * unknown if the reply has no length, so only a step of more than one tells them apart.
	 */
	if (done > current->received + (total > 0 ? 0 : 1))
		current->heard_ms = now;
	current->received = done;
	current->gave_up |= now - current->heard_ms > current->max_silence_ms ||
			    now - current->started_ms > current->max_download_ms ||
			    !deadline_left_ms();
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
static uint64_t limit_ms(const char *variable, long fallback)
{
	const char *text = getenv(variable);
	long seconds = text ? strtol(text, NULL, 10) : fallback;

	return seconds > 0 && seconds < INT32_MAX ? (uint64_t)seconds * SECOND_MS : UINT64_MAX;
}

struct downloader *downloader_create(void)
{
	struct downloader *downloader = xcalloc(1, sizeof(*downloader));

	downloader->max_silence_ms = limit_ms("DEBUGINFOD_TIMEOUT", DEFAULT_SILENCE_SECONDS);
	downloader->max_download_ms = limit_ms("DEBUGINFOD_MAXTIME", DEFAULT_DOWNLOAD_SECONDS);
	return downloader;
}

void downloader_destroy(struct downloader *downloader)
{
	if (downloader->client)
		downloader->end(downloader->client);
	free(downloader);
}

/*
 * Older libdebuginfod (0.188 among them) takes a cancelled download for a missing file, and leaves
 * an empty file in its cache that hides the real one from later runs. It does not say where its
 * cache is, so this looks in each place that it may choose.
 */
static void forget_miss(const struct build_id *id)
{
	static const char *const caches[][2] = { { DEBUGINFOD_CACHE_PATH_ENV_VAR, "" },
						 { "HOME", "/.debuginfod_client_cache" },
						 { "XDG_CACHE_HOME", "/debuginfod_client" },
						 { "HOME", "/.cache/debuginfod_client" } };
	AUTO_FREE char *hex = debugfile_id_text(id);

	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		const char *base = getenv(caches[i][0]);
		AUTO_FREE char *path = NULL;
		struct stat status;

		/* Without a home, as in a service, the library uses the root directory. */
		if (!base && strcmp(caches[i][0], "HOME") != 0)
			continue;
		path = xasprintf("%s%s/%s/debuginfo", base ? base : "", caches[i][1], hex);
		if (!lstat(path, &status) && S_ISREG(status.st_mode) && !status.st_size)
			unlink(path);
	}
}

/* Returns the path in the library's cache, or NULL. */
static char *download(struct downloader *downloader, const struct build_id *id,
		      const char **problem)
{
	char *path = NULL;
	int fd;

	current = downloader;
	downloader->started_ms = downloader->heard_ms = clock_now_ms();
	downloader->received = 0;
	downloader->gave_up = false;
	fd = downloader->find(downloader->client, id->bytes, (int)id->size, &path);
	if (fd >= 0) {
		close(fd);
		return path;
	}
	if (downloader->gave_up)
		forget_miss(id);
	if (!deadline_left_ms()) {
		*problem = interrupted;
	} else if (downloader->gave_up || fd == -ETIME) {
		downloader->paused_until_ms = clock_now_ms() + PAUSE_MS;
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
	if (!deadline_left_ms()) {
		*problem = interrupted;
		return false;
	}
	if (!downloader->tried_loading)
		load_library(downloader);
	if (!downloader->client) {
		*problem = no_library;
		return false;
	}
	if (clock_now_ms() < downloader->paused_until_ms) {
		*problem = too_slow;
		return false;
	}
	path = download(downloader, id, problem);
	return path && debugfile_init_at(file, path, id);
}
