// SPDX-License-Identifier: GPL-2.0
#include "cli/say.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

#define PREFIX "wtread: "

/* Of the progress line now on the terminal. Blanks erase it, so that any terminal will do. */
static int progress_width;

void say(const char *format, ...)
{
	char line[4096];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_clean_in_place(line);
	say_erase_progress();
	fprintf(stderr, PREFIX "%s\n", line);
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
	fprintf(stderr, "\r%-*s", progress_width, line);
	if (width > progress_width)
		progress_width = width;
}

void say_erase_progress(void)
{
	/* Two more, for the "^C" that the terminal may have echoed. */
	if (progress_width)
		fprintf(stderr, "\r%*s\r", progress_width + 2, "");
	progress_width = 0;
}
