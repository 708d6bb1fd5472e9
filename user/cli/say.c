// SPDX-License-Identifier: GPL-2.0
#include "cli/say.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/deadline.h"
#include "base/text.h"

#define PREFIX "wtread: "

#define STEP_MS 100
#define PATIENCE_MS 15000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* covers what follows */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool has_thread, is_held;

/* Others only append, so the writing thread reads the start without the lock. */
static char unwritten[256 << 10];
static size_t unwritten_size;

/* Of the progress line now on the terminal. Blanks erase it, so that any terminal will do. */
static int progress_width;

static void write_out(const char *text, size_t size)
{
	while (size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(STDERR_FILENO, text, size));

		if (written <= 0)
			return;
		text += written;
		size -= written;
	}
}

static void *write_for_ever(void *unused)
{
	(void)unused;
	pthread_setname_np(pthread_self(), "wtread-stderr");
	pthread_mutex_lock(&lock);
	for (;;) {
		size_t size;

		while (!unwritten_size || is_held)
			pthread_cond_wait(&changed, &lock);
		size = unwritten_size;
		pthread_mutex_unlock(&lock);
		write_out(unwritten, size);
		pthread_mutex_lock(&lock);
		unwritten_size -= size;
		memmove(unwritten, unwritten + size, unwritten_size);
		pthread_cond_broadcast(&changed);
	}
	return NULL;
}

int say_start_thread(void)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, write_for_ever, NULL);

	pthread_mutex_lock(&lock);
	has_thread = !error;
	pthread_mutex_unlock(&lock);
	return error ?: pthread_detach(thread);
}

void say_hold(bool held)
{
	held = held && isatty(STDERR_FILENO);
	pthread_mutex_lock(&lock);
	is_held = held;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}

void say_wait(unsigned int ms)
{
	pthread_mutex_lock(&lock);
	for (unsigned int waited_ms = 0; unwritten_size && waited_ms < ms; waited_ms += STEP_MS) {
		struct timespec end = clock_in_ms(CLOCK_MONOTONIC, STEP_MS);

		if (pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &end) &&
		    !deadline_left_ms() && waited_ms)
			break;
	}
	pthread_mutex_unlock(&lock);
}

void say_finish(void)
{
	say_wait(isatty(STDERR_FILENO) ? INT_MAX : PATIENCE_MS);
}

/* Under the lock. Text that there is no room for is dropped. */
static __attribute__((format(printf, 1, 2))) void put(const char *format, ...)
{
	size_t room = sizeof(unwritten) - unwritten_size;
	va_list arguments;
	size_t size;

	va_start(arguments, format);
	size = vsnprintf(unwritten + unwritten_size, room, format, arguments);
	va_end(arguments);
	if (size >= room)
		return;
	if (has_thread)
		unwritten_size += size;
	else
		write_out(unwritten, size);
	pthread_cond_broadcast(&changed);
}

static void erase_progress(void)
{
	/* Two more, for the "^C" that the terminal may have echoed. */
	if (progress_width)
		put("\r%*s\r", progress_width + 2, "");
	progress_width = 0;
}

void say(const char *format, ...)
{
	char line[4096];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_clean_in_place(line);
	pthread_mutex_lock(&lock);
	erase_progress();
	put(PREFIX "%s\n", line);
	pthread_mutex_unlock(&lock);
}

void say_verbatim(const char *text)
{
	pthread_mutex_lock(&lock);
	put("%s", text);
	pthread_mutex_unlock(&lock);
}

bool say_can_show_progress(void)
{
	pid_t foreground;

	if (!isatty(STDERR_FILENO))
		return false;
	/* This fails for a terminal that does not control us, where there is no background. */
	foreground = tcgetpgrp(STDERR_FILENO);
	return foreground <= 0 || foreground == getpgrp();
}

void say_progress(const char *format, ...)
{
	char line[128] = PREFIX;
	struct winsize window;
	va_list arguments;
	int width;

	va_start(arguments, format);
	vsnprintf(line + sizeof(PREFIX) - 1, sizeof(line) - sizeof(PREFIX), format, arguments);
	va_end(arguments);

	/* A line that wraps cannot be overwritten. */
	if (!ioctl(STDERR_FILENO, TIOCGWINSZ, &window) && window.ws_col &&
	    window.ws_col < sizeof(line))
		line[window.ws_col - 1] = '\0';
	width = (int)text_width(line);
	pthread_mutex_lock(&lock);
	/* A stalled terminal would only collect lines that are out of date. */
	if (!unwritten_size) {
		put("\r%-*s", progress_width, line);
		if (width > progress_width)
			progress_width = width;
	}
	pthread_mutex_unlock(&lock);
}

void say_erase_progress(void)
{
	pthread_mutex_lock(&lock);
	erase_progress();
	pthread_mutex_unlock(&lock);
	/* The profile may be about to go to the same terminal. */
	say_wait(5 * STEP_MS);
}
