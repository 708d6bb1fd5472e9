// SPDX-License-Identifier: GPL-2.0
/*
 * Back references let a short name expand without bound, and libiberty cannot be asked to stop. It
 * keeps its state on the stack, though, so it can be left by a jump: from the output callback when
 * the text grows too long, and from a timer's signal when it loops without printing.
 */
#include "symbols/demangle.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* libiberty's stack grows with the name. Its own limit, 1 KiB, is too low for real templates. */
#define MAX_MANGLED 4096
#define MAX_READABLE 16384
#define MAX_TEMPLATE_COPIES 32768 /* up to 64 bytes of stack each */
/* A C++ name this short cannot nest deeply enough to need the timer. */
#define MAX_UNWATCHED 64
#define WATCH_SIGNAL SIGVTALRM
/* CPU time. The tick shortens after PATIENCE time-outs, or many slow names would hold us up. */
#define PATIENT_TICK_NS 100000000
#define HASTY_TICK_NS 2000000
#define PATIENCE 8

struct attempt {
	sigjmp_buf escape;
	volatile sig_atomic_t ticks;
	size_t length;
	char text[MAX_READABLE];
};

static _Thread_local struct attempt *volatile watched;
static atomic_int timeouts;

static void append(const char *text, size_t length, void *context)
{
	struct attempt *attempt = context;

	if (attempt->ticks || length >= MAX_READABLE - attempt->length)
		siglongjmp(attempt->escape, 1);
	if (length)
		memcpy(attempt->text + attempt->length, text, length);
	attempt->length += length;
}

/* libiberty allocates only to print, so after a tick with no output it is not inside malloc. */
static void on_tick(int number)
{
	struct attempt *attempt = watched;

	(void)number;
	if (attempt && ++attempt->ticks > 1)
		siglongjmp(attempt->escape, 1);
}

static bool try_demanglers(const char *name, struct attempt *attempt)
{
	/* Rust's older scheme is valid C++ too, so it has the first turn. */
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append, attempt))
		return true;
	attempt->length = 0;
	return cplus_demangle_v3_callback(name, DMGL_NO_RECURSE_LIMIT, append, attempt);
}

static bool expand(const char *name, struct attempt *attempt)
{
	attempt->ticks = 0;
	attempt->length = 0;
	if (sigsetjmp(attempt->escape, 0)) {
		watched = NULL;
		return false;
	}
	watched = attempt;
	if (!try_demanglers(name, attempt))
		attempt->length = 0;
	watched = NULL;
	return attempt->length;
}

static void install_handler(void)
{
	sigaction(WATCH_SIGNAL,
		  &(struct sigaction){ .sa_handler = on_tick, .sa_flags = SA_RESTART }, NULL);
}

static bool expand_watched(const char *name, struct attempt *attempt)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WATCH_SIGNAL };
	struct timespec tick = { .tv_nsec = timeouts < PATIENCE ? PATIENT_TICK_NS : HASTY_TICK_NS };
	sigset_t ours, before;
	timer_t timer;
	bool expanded;

	pthread_once(&once, install_handler);
	event._sigev_un._tid = gettid(); /* glibc has no public name for it */
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
		return false;
	sigemptyset(&ours);
	sigaddset(&ours, WATCH_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &ours, &before);
	timer_settime(timer, 0, &(struct itimerspec){ tick, tick }, NULL);
	expanded = expand(name, attempt);
	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (attempt->ticks)
		timeouts++;
	return expanded;
}

/* libiberty also puts a copy of each template on the stack for each reference to a parameter. */
static bool fits_the_stack(const char *name)
{
	size_t templates = 0, references = 0;

	for (const char *at = name; *at; at++) {
		templates += *at == 'I';
		references += *at == 'R' || *at == 'O';
	}
	return templates * references <= MAX_TEMPLATE_COPIES;
}

static char *demangle_one(const char *name, size_t size)
{
	size_t length = (const char *)(memchr(name, '@', size) ?: name + size) - name;
	char mangled[MAX_MANGLED];
	struct attempt attempt;
	char *result;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || length >= sizeof(mangled))
		return NULL;
	/* What follows a dot, such as ".cold" or ".llvm.123", is dropped by both demanglers. */
	memcpy(mangled, name, length);
	mangled[length] = '\0';
	if (name[1] == 'Z' && !fits_the_stack(mangled))
		return NULL;
	if (!(name[1] == 'Z' && length <= MAX_UNWATCHED ? expand : expand_watched)(mangled,
										   &attempt))
		return NULL;
	attempt.text[attempt.length] = '\0';
	return asprintf(&result, "%s%.*s", attempt.text, (int)(size - length), name + length) < 0 ?
		       NULL :
		       result;
}

char *demangle(const char *name)
{
	bool is_mangled = false;
	char *result = NULL;
	size_t size;
	FILE *out;

	if (!strstr(name, DEMANGLE_OR))
		return demangle_one(name, strlen(name));
	out = open_memstream(&result, &size);
	for (int i = 1; out && name; i++) {
		const char *end = i < DEMANGLE_MAX_CHOICES ? strstr(name, DEMANGLE_OR) : NULL;
		size_t length = end ? (size_t)(end - name) : strlen(name);
		char *readable = demangle_one(name, length);

		fwrite(readable ?: name, 1, readable ? strlen(readable) : length, out);
		fputs(end ? DEMANGLE_OR : "", out);
		is_mangled |= readable != NULL;
		free(readable);
		name = end ? end + strlen(DEMANGLE_OR) : NULL;
	}
	if (out && !fclose(out) && is_mangled)
		return result;
	free(result);
	return NULL;
}
