// SPDX-License-Identifier: GPL-2.0
#include "cli/top.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/say.h"
#include "cli/top_screen.h"
#include "profile/tally.h"

#define END_PATIENCE_MS 2000

struct top {
	/* The feeding thread's. */
	struct feed *feed; /* NULL until the start */
	struct feed_listener listener;
	struct view_options options;
	struct tally *tally;
	uint64_t counted; /* earlier ticks are in tables already */

	struct top_table *_Atomic latest; /* until the terminal's thread takes it */
	atomic_bool ending;
	int wake_fd;
	void (*quit)(void *context);
	void *context;
	pthread_t thread;
	bool has_thread;
};

static void elapsed(void *context, const struct thread *thread, uint64_t start, uint64_t ticks)
{
	struct top *top = context;
	uint64_t from = MAX(start, top->counted);

	if (start + ticks > from)
		tally_elapsed(top->tally, thread, from, start + ticks - from);
}

static void named(void *context, uint64_t tick, const struct thread *thread)
{
	(void)tick;
	tally_named(((struct top *)context)->tally, thread);
}

static void exiting(void *context, uint64_t tick, const struct thread *thread)
{
	(void)tick;
	tally_exiting(((struct top *)context)->tally, thread);
}

static void gapped(void *context)
{
	tally_gapped(((struct top *)context)->tally);
}

static void forgot(void *context)
{
	tally_forgot(((struct top *)context)->tally);
}

/* Not feed_report_all(): the other outputs must get the same events as without --top. */
static void advanced(void *context)
{
	struct top *top = context;
	const struct feed *feed = top->feed;
	const struct thread *thread;

	if (feed->tick - top->counted < feed->session.frequency)
		return;
	TAILQ_FOREACH(thread, &feed->live, live_link)
		elapsed(top, thread, thread->chain_since, feed->tick - thread->chain_since);
	top->counted = feed->tick;
	top_table_destroy(atomic_exchange(&top->latest, top_table_create(tally_close(top->tally))));
	tally_restart(top->tally);
	eventfd_write(top->wake_fd, 1);
}

/* ncurses handles these two. They are let in only while its thread waits, and is not inside it. */
static void mask_terminal_signals(sigset_t *set, int (*change)(sigset_t *, int))
{
	change(set, SIGWINCH);
	change(set, SIGTSTP);
}

/* False once the user has quit, or the terminal has gone. */
static bool await_news(struct top *top, struct top_screen *screen)
{
	struct pollfd watched[] = { { STDIN_FILENO, POLLIN, 0 }, { top->wake_fd, POLLIN, 0 } };
	eventfd_t ignored;
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	mask_terminal_signals(&mask, sigdelset);
	ppoll(watched, ARRAY_SIZE(watched), NULL, &mask);
	eventfd_read(top->wake_fd, &ignored);
	return !(watched[0].revents & ~POLLIN) && top_screen_take_keys(screen);
}

static void *show(void *argument)
{
	struct top *top = argument;
	struct top_screen *screen;

	pthread_setname_np(pthread_self(), "wtread-top");
	say_hold(true);
	screen = top_screen_open();
	if (!screen)
		say("cannot set up the terminal for --top; check TERM, or drop --top");
	while (screen && !top->ending) {
		top_screen_draw(screen, atomic_exchange(&top->latest, NULL));
		if (!await_news(top, screen))
			break;
	}
	top_screen_close(screen);
	say_hold(false);
	if (!top->ending)
		top->quit(top->context);
	return NULL;
}

struct top *top_create(struct error *err)
{
	struct top top = {};
	sigset_t set;

	if (top_screen_check(err))
		return NULL;
	top.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (top.wake_fd < 0) {
		error_set(err, "cannot start --top: %m; raise the limit on open files");
		return NULL;
	}
	sigemptyset(&set);
	mask_terminal_signals(&set, sigaddset);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return xmemdup(&top, sizeof(top));
}

int top_start(struct top *top, struct feed *feed, const struct view_options *options,
	      void (*quit)(void *context), void *context, struct error *err)
{
	int error;

	top->feed = feed;
	top->options = *options;
	top->options.blame = true;
	top->tally = tally_create(feed, &top->options, TOP_NEEDS);
	top->counted = feed->tick;
	top->listener = (struct feed_listener){ .context = top,
						.elapsed = elapsed,
						.named = named,
						.exiting = exiting,
						.gapped = gapped,
						.forgot = forgot,
						.advanced = advanced };
	feed_follow_chains(feed, &top->listener);
	TAILQ_INSERT_TAIL(&feed->listeners, &top->listener, link);
	top->quit = quit;
	top->context = context;
	error = pthread_create(&top->thread, NULL, show, top);
	top->has_thread = !error;
	if (error)
		return error_set(err,
				 "cannot start a thread: %s; raise the limit on tasks or memory",
				 strerror(error));
	return 0;
}

void top_ask_to_end(struct top *top)
{
	if (!top)
		return;
	top->ending = true;
	eventfd_write(top->wake_fd, 1);
}

void top_end(struct top *top)
{
	struct timespec limit = clock_in_ms(CLOCK_REALTIME, END_PATIENCE_MS);

	top_ask_to_end(top);
	if (top && top->has_thread)
		top->has_thread = pthread_timedjoin_np(top->thread, NULL, &limit);
}

/* The files are written by now, so like a message this can wait for a terminal under Ctrl-S. */
void top_destroy(struct top *top)
{
	if (!top)
		return;
	top_ask_to_end(top);
	if (top->has_thread)
		pthread_join(top->thread, NULL);
	if (top->feed) {
		TAILQ_REMOVE(&top->feed->listeners, &top->listener, link);
		tally_destroy(top->tally);
	}
	top_table_destroy(top->latest);
	close(top->wake_fd);
	free(top);
}
