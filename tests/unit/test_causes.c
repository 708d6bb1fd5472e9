// SPDX-License-Identifier: GPL-2.0
/* Staged incidents, and what causes, once, waits, the report and --object make of them. */
#include "support/story.h"
#include "support/unit.h"

#define TICKS 100
#define LIBC "/lib/libc.so.6"

/* What the thread with this id does from a tick on. One above 1000 is outside the target. */
struct act {
	uint32_t tid;
	const char *name, *frames; /* blanks between frames, and a '.' before each of libc */
	enum thread_state state;
	const char *syscall, *object;
	enum link_kind link;
	uint32_t holder;
	const char *other, *limit;
	uint64_t tick;
};

#define SLEEPS(...) .state = STATE_SLEEPING, __VA_ARGS__
#define NAPS SLEEPS("clock_nanosleep")
#define STAGE(...) ((const struct act[]){ __VA_ARGS__, {} })

static struct session session;
static struct view_options view;

static void perform(struct feed *feed, const struct act *act)
{
	AUTO_FREE char *names = xstrdup(act->frames);
	uint32_t frames[16];
	size_t depth = 0;

	for (char *name = strtok(names, " "); name; name = strtok(NULL, " "))
		frames[depth++] = feed_frame(
			feed, &(struct feed_frame){ name + (*name == '.'),
						    .module = *name == '.' ? LIBC : "/bin/app" });
	feed_set_outside(feed, act->tid, act->tid > 1000);
	feed_thread(feed, act->tick, act->tid, act->tid > 1000 ? act->tid : 10, act->tid,
		    act->name);
	feed_limits(feed, act->tick, act->tid, act->limit, act->limit);
	feed_change(feed, act->tick, act->tid,
		    &(struct feed_change){ feed_stack(feed, frames, depth), act->state,
					   .syscall = act->syscall, .object = act->object,
					   .holder = act->holder, .link = act->link,
					   .other = act->other });
}

/* The output without its heading, valid until the next. It must come from a recording too. */
static const char *play(const char *ending, const struct act *acts)
{
	static char text[16384];
	AUTO_FREE char *live = xasprintf("live%s", ending);
	AUTO_FREE char *again = xasprintf("again%s", ending);
	struct output_request requests[] = { { .path = live }, { .path = "run.wt" } };
	struct outputs_options options = { requests, 2, .view = view };
	struct outputs *outputs = open_checked(&options);
	struct outputs_totals totals;
	char *written, *replayed, *heading;

	session.frequency = 100;
	feed_begin(outputs_feed(outputs), &session);
	for (; acts->tid; acts++)
		perform(outputs_feed(outputs), acts);
	feed_advance(outputs_feed(outputs), TICKS);
	finish_checked(outputs);
	free(story_replay("run.wt", ONE_OUTPUT(again, .view = view), &totals));
	written = story_read(live, NULL);
	replayed = story_read(again, NULL);
	assert_string_equal(written, replayed);
	heading = strstr(written, "Profile, ") ?: written;
	snprintf(text, sizeof(text), "%.*s%s%s", (int)(heading - written), written,
		 strstr(heading, "\n\n") ? strstr(heading, "\n\n") + 2 : heading, totals.notice);
	free(written);
	free(replayed);
	filter_destroy(view.filter);
	view = (struct view_options){};
	session = (struct session){};
	return text;
}

static const struct act *const backup = STAGE(
	{ 11, "api-1", ".start_thread handle save .flock",
	  SLEEPS("flock", "/db/lock", LINK_HELD, 2000) },
	{ 12, "api-2", ".start_thread handle save .flock",
	  SLEEPS("flock", "/db/lock", LINK_HELD, 2000) },
	{ 2000, "backup", "main dump .write", SLEEPS("write", "pipe:[7]", LINK_WAITING, 3000) },
	{ 3000, "gzip", "main deflate", .state = STATE_RUNNING },
	{ 13, "idle-1", ".start_thread next .pthread_cond_wait", SLEEPS("futex", "futex 0x10") },
	{ 14, "idle-2", ".start_thread next .pthread_cond_wait", SLEEPS("futex", "futex 0x10") },
	{ 15, "timer", ".start_thread tick .nanosleep", NAPS },
	{ 16, "lone", ".start_thread get .sem_wait", SLEEPS("futex", "futex 0x20") },
	{ 3000, "gzip", "main flush .write", .state = STATE_IOWAIT, "write", "/b/db.gz", LINK_WOKEN,
	  .other = "disk", .tick = 75 });

TEST(causes_are_ranked_with_their_chains)
{
	session.blame = true;
	assert_string_equal(
		play(".causes", backup),
		"Threads were held up for 3.00 s, of which 1.00 s (33.3%) could not be attributed.\n"
		"Apart from that, they waited for work for 2.00 s and slept by choice for 1.00 s.\n"
		"\n"
		"Root causes\n"
		" 50.0%  1.50 s  gzip, mostly in deflate\n"
		"            1.50 s  api-* (2 threads) in handle > save: sleeping in flock on /db/lock\n"
		"                      held by backup (outside the target) in main > dump: sleeping in write on a pipe\n"
		"                      waiting for gzip (outside the target) in main > deflate: running\n"
		"\n"
		" 16.7%  0.50 s  disk\n"
		"            0.50 s  api-* (2 threads) in handle > save: sleeping in flock on /db/lock\n"
		"                      held by backup (outside the target) in main > dump: sleeping in write on a pipe\n"
		"                      waiting for gzip (outside the target) in main > flush: iowait in write on /b/db.gz\n"
		"\n"
		"Not attributed\n"
		" 33.3%  1.00 s  these waits have no owner; --wakers follows a wait to the thread that ends it\n"
		"            1.00 s  lone in get: sleeping in futex\n"
		"\n"
		"Waiting for work\n"
		"            2.00 s  idle-* (2 threads) in next: sleeping in futex\n"
		"A pool that is starved looks the same without --wakers.\n"
		"\n"
		"Asleep by choice\n"
		"            1.00 s  timer in tick: sleeping in clock_nanosleep\n");
}

TEST(a_thread_outside_the_target_is_only_in_chains)
{
	assert_null(strstr(play(".folded", backup), "gzip"));
	assert_null(strstr(play(".txt", backup), "gzip"));
	view.blame = true;
	assert_says(
		play(".folded", backup),
		"api-1;start_thread;handle;save;flock;[sleeping];[held by backup];main;dump;write;[sleeping];"
		"[waiting for gzip];main;flush;write;[iowait];[woken by disk] 25\n");
}

#define POOL(frames, holder)                                              \
	{ 11, "app", frames " .pthread_cond_wait",                        \
	  SLEEPS("futex", "futex 0x10", LINK_WOKEN, holder) },            \
	{                                                                 \
		12, "app", frames " .pthread_cond_wait",                  \
			SLEEPS("futex", "futex 0x10", LINK_WOKEN, holder) \
	}

static void assert_first(const char *expected, const struct act *acts)
{
	const char *text;

	session.blame = session.wakers = true;
	text = strstr(play(".causes", acts), "\n\n") + 2;
	if (strncmp(text, expected, strlen(expected)) != 0)
		fail_msg("expected %s, not %s", expected, text);
}

#define ALL_FROM(seconds, cause) "Root causes\n100.0%  " seconds " s  " cause "\n"
#define IDLE "Waiting for work\n"

TEST(a_pool_is_idle_unless_its_waker_holds_it_up)
{
	assert_first(IDLE, STAGE(POOL("work", 13), { 13, "app", "main .accept", SLEEPS("accept") },
				 { 13, "app", "main parse", .state = STATE_RUNNING, .tick = 90 }));
	assert_first(IDLE, STAGE(POOL("work", 13), { 13, "app", "main .nanosleep", NAPS }));
	assert_first(
		ALL_FROM("2.00", "feeder, mostly in parse"),
		STAGE(POOL("work", 13), { 13, "feeder", "main parse", .state = STATE_RUNNING }));
	assert_first(ALL_FROM("2.00", "app, mostly in query"),
		     STAGE(POOL("work get_connection", 13),
			   { 13, "app", "work query .nanosleep", NAPS }));
	assert_first(IDLE, STAGE(POOL("runtime.stopm", 13),
				 { 13, "app", "main parse", .state = STATE_RUNNING }));
	/* One waiter is no pool, and a sleep that holds it up is a cause. */
	assert_first(
		ALL_FROM("1.00", "culprit, mostly in slow_step"),
		STAGE({ 11, "victim", "main .sem_wait", SLEEPS("futex", NULL, LINK_WOKEN, 12) },
		      { 12, "culprit", "slow_step .nanosleep",
			SLEEPS("clock_nanosleep", NULL, LINK_WOKEN, .other = "timer") }));
	assert_first(IDLE,
		     STAGE(POOL("work", 0), { 10, "main", "main .pthread_join",
					      SLEEPS("futex", "futex 0x8", LINK_WAITING, 11) }));
}

#define ALONE(...) STAGE({ 11, "app", "main", __VA_ARGS__ })
#define BACKEND "tcp 10.0.0.1:40000->10.0.0.5:5432"
#define CLIENT "tcp 10.0.0.1:80->10.0.0.9:50000"

TEST(disks_cpus_and_peers_are_causes_of_their_own)
{
	assert_first(
		ALL_FROM(
			"1.00",
			"waiting for a CPU") "            1.00 s  app in main: runnable on CPUs 0-1\n",
		ALONE(.state = STATE_RUNNABLE, .limit = "0-1"));
	assert_first(ALL_FROM("1.00", "throttled by cgroup /a"),
		     ALONE(.state = STATE_THROTTLED, .limit = "/a"));
	assert_first(ALL_FROM("1.00", "frozen by a cgroup"), ALONE(.state = STATE_FROZEN));
	assert_first(ALL_FROM("1.00", "disk"),
		     ALONE(.state = STATE_UNINTERRUPTIBLE, "fsync", "/log"));
	assert_first(ALL_FROM("1.00", "disk"), ALONE(.state = STATE_IOWAIT, "read", "/log",
						     LINK_WOKEN, .other = "kworker/0:1"));
	assert_first(ALL_FROM("1.00", "peer tcp 10.0.0.5:5432"),
		     ALONE(SLEEPS("read", BACKEND, LINK_WOKEN, .other = "network")));
	assert_first(ALL_FROM("1.00", "peer tcp 10.0.0.5:5432"),
		     ALONE(SLEEPS("epoll_wait", "anon_inode:[eventpoll] + tcp 0.0.0.0:80 + " CLIENT
						" + " BACKEND)));
	assert_first(IDLE, ALONE(SLEEPS("epoll_wait",
					"anon_inode:[eventpoll] + tcp 0.0.0.0:80 + " BACKEND)));
	assert_first(IDLE, ALONE(SLEEPS("read", CLIENT)));
	assert_first(ALL_FROM("1.00", "peer tcp (a client of port 80)"),
		     ALONE(SLEEPS("write", CLIENT)));
	assert_first(
		ALL_FROM("1.00", "several threads of db"),
		ALONE(SLEEPS("read", BACKEND, LINK_WAITING, .other = "several threads of db")));
}

TEST(a_waker_that_was_not_sampled_is_still_a_cause)
{
	assert_first(ALL_FROM("1.00", "culprit"),
		     ALONE(SLEEPS("epoll_wait", NULL, LINK_WOKEN, .other = "culprit")));
	assert_first(IDLE, ALONE(SLEEPS("epoll_wait", NULL, LINK_WOKEN, .other = "network")));
}

TEST(causes_alone_implies_blame)
{
	struct output_request requests[] = { { .path = "b.causes" }, { .path = "b.folded" } };
	struct outputs_options options = { requests, 2, .view = {} };
	struct outputs *outputs = open_checked(&options);
	AUTO_FREE char *folded = NULL;

	assert_true(outputs_needs(outputs).chains && outputs_needs(outputs).objects);
	feed_begin(outputs_feed(outputs), &story_session);
	for (const struct act *act = backup; act->tid; act++)
		perform(outputs_feed(outputs), act);
	finish_checked(outputs);
	folded = story_read("b.folded", NULL);
	assert_says(folded, "flock;[sleeping] 75\n");
}

/* As in PostgreSQL, with a session that is idle in its transaction. */
TEST(an_idle_thread_that_holds_a_lock_is_a_cause)
{
	assert_first(ALL_FROM("1.00", "holder, mostly in ReadCommand"),
		     STAGE({ 11, "waiter", "LockAcquire ProcSleep .epoll_wait",
			     SLEEPS("epoll_wait", NULL, LINK_WOKEN, 12) },
			   { 12, "holder", "ReadCommand .read", SLEEPS("read", CLIENT) }));
}

TEST(what_would_help_depends_on_what_was_followed)
{
	const struct act *lock = ALONE(SLEEPS("flock", "/lock"));

	assert_says(play(".causes", lock), "record with --blame");
	session.blame = true;
	assert_says(play(".causes", lock), "no owner or other end could be named; --wakers");
	assert_first("Not attributed\n100.0%  1.00 s  nothing was seen to end these waits", lock);
	assert_says(play(".causes", ALONE(SLEEPS("read", "pipe:[1]", LINK_WAITING,
						 .other = "several processes"))),
		    "(100.0%) could not be attributed");
	assert_says(
		play(".causes", ALONE(SLEEPS("read", "pipe:[1]", LINK_WAITING, .other = "itself"))),
		"100.0%  1.00 s  a thread that holds the other end itself");
	assert_string_equal(play(".causes", ALONE(.state = STATE_RUNNING)), "No waits.\n");
}

TEST(once_prints_chains_that_leave_the_target)
{
	const char *text = play(".once", backup);

	assert_says(
		text,
		"Chain: 3 threads wait behind gzip-3000/3000\n"
		"    api-1-10/11 waits for /db/lock, held by backup-2000/2000\n"
		"    api-2-10/12 waits for /db/lock, held by backup-2000/2000\n"
		"    backup-2000/2000 (outside the target) waits on pipe:[7] for gzip-3000/3000\n"
		"    gzip-3000/3000 (outside the target) is iowait in write on /b/db.gz, woken by disk\n"
		"\n6 threads with 4 distinct stacks");
	assert_says(text, "The chains lead through 2 threads outside the target.\n"
			  "\n"
			  "1 thread iowait in write\n"
			  "    gzip-3000/3000 on /b/db.gz, woken by disk; holds up 1 thread\n"
			  "        write\n"
			  "        flush\n");
}

#define CYCLE(...)                                                              \
	STAGE({ 11, "app", "main", SLEEPS("wait4", NULL, LINK_WAITING, 2000) }, \
	      { 2000, "a", "main", SLEEPS("flock", "/lock", LINK_HELD, 3000) }, \
	      { 3000, "b", "main", __VA_ARGS__, 2000 })

TEST(a_deadlock_may_lie_outside_the_target)
{
	const struct act *stuck = CYCLE(SLEEPS("read", "pipe:[1]", LINK_WAITING));

	assert_says(play(".once", stuck),
		    "Deadlock: 2 threads wait for each other, across processes\n"
		    "    a-2000/2000 (outside the target) waits for /lock, held by b-3000/3000\n"
		    "    b-3000/3000 (outside the target) waits on pipe:[1] for a-2000/2000\n"
		    "\n"
		    "Chain: 1 thread waits behind the deadlock of a-2000/2000\n"
		    "    app-10/11 waits for a-2000/2000\n\n");
	assert_first(ALL_FROM("1.00", "a deadlock"), stuck);
}

TEST(a_cycle_that_something_else_can_end_is_no_deadlock)
{
	const struct act *const cycles[] = { CYCLE(SLEEPS("futex", NULL, LINK_WOKEN)),
					     CYCLE(SLEEPS("poll", "pipe:[1]", LINK_WAITING)),
					     CYCLE(.state = STATE_THROTTLED, "futex", NULL,
						   LINK_HELD) };

	for (size_t i = 0; i < ARRAY_SIZE(cycles); i++) {
		assert_null(strcasestr(play(".once", cycles[i]), "deadlock"));
		assert_says(play(".once", cycles[i]), "Chain: 2 threads wait behind b-3000/3000\n");
		assert_null(strstr(play(".causes", cycles[i]), "deadlock"));
		view.blame = true;
		assert_null(strstr(play(".folded", cycles[i]), "deadlock"));
	}
}

TEST(waits_name_each_kind_of_link)
{
	const char *text = play(
		".waits",
		STAGE({ 11, "a", "main", SLEEPS("read", "pipe:[1]", LINK_WAITING, 2000) },
		      { 12, "b", "main", SLEEPS("futex", NULL, LINK_WOKEN, .other = "network") },
		      { 2000, "cat", "main", .state = STATE_RUNNING },
		      { 12, "b", "main", SLEEPS("futex", NULL, LINK_WOKEN, .other = "timer"),
			.tick = 10 }));

	assert_says(text,
		    "1.000 s  a-10/11  sleeping in read on pipe:[1], waiting for cat (2000)\n");
	assert_says(text, "1.000 s  b-10/12  sleeping in futex, woken by timer\n");
}

static const struct act *const proxy =
	STAGE({ 11, "fetch-1", "get", SLEEPS("read", BACKEND) },
	      { 12, "fetch-2", "get", SLEEPS("read", "tcp 10.0.0.1:40001->10.0.0.5:5432") },
	      { 13, "loop", "run",
		SLEEPS("epoll_wait", "anon_inode:[eventpoll] + tcp 0.0.0.0:80 + " CLIENT
				     " + " BACKEND " + " BACKEND) },
	      { 14, "log", "put", .state = STATE_IOWAIT, "write", "/var/a + b" },
	      { 15, "lock", "put .pthread_mutex_lock", SLEEPS("futex", "futex 0x10") },
	      { 16, "idle", "next .pthread_cond_wait", SLEEPS("futex", "futex 0x20") },
	      { 17, "spin", "run", .state = STATE_THROTTLED, .limit = "/a (its limit)" },
	      { 12, "fetch-2", "get", SLEEPS("read", "tcp [::1]:40002->[::1]:54321"), .tick = 60 },
	      { 17, "spin", "run", .state = STATE_RUNNABLE, .limit = "3", .tick = 75 });

TEST(the_report_groups_waits_by_place)
{
	assert_says(play(".txt", proxy),
		    "\nThrottled, by cgroup\n"
		    "      0.75 s  /a (its limit)  (spin)\n"
		    "\nRunnable, by the CPUs that the threads may use\n"
		    "      0.25 s  CPU 3  (spin)\n"
		    "\nWaits by lock\n"
		    "      1.00 s  futex 0x10  (lock in futex)\n"
		    "\nWaits by file\n"
		    "      1.00 s  /var/a + b  (log in write)\n"
		    "\nWaits by peer\n"
		    "      2.60 s  tcp 10.0.0.5:5432  (fetch-* in read, and others)\n"
		    "      1.00 s  tcp 10.0.0.9 (a client of port 80)  (loop in epoll_wait)\n"
		    "      0.40 s  tcp [::1]:54321  (fetch-* in read)\n"
		    "A wait for several descriptors counts in full for each.\n");
}

TEST(a_slow_file_outlasts_a_flood_of_others)
{
	struct outputs *outputs = open_checked(ONE_OUTPUT("flood.txt"));
	struct feed *feed = outputs_feed(outputs);
	AUTO_FREE char *text = NULL;
	char path[32];

	feed_begin(feed, &story_session);
	feed_thread(feed, 0, 1, 10, 10, "app");
	for (uint64_t tick = 0; tick < 100000; tick++) {
		snprintf(path, sizeof(path), "/%d", tick % 10 ? (int)tick : 0);
		feed_change(feed, tick, 1,
			    &(struct feed_change){ .state = STATE_IOWAIT, .object = path });
	}
	finish_checked(outputs);
	text = story_read("flood.txt", NULL);
	assert_says(text, "Waits by file\n    100.00 s  /0  (app)\n");
	assert_says(text, "too many places to keep: 327.68 s of the briefest are left out");
}

static const char *select_by(enum filter_kind kind, const char *value)
{
	struct error err;

	assert_int_equal(filter_add(&view.filter, kind, value, &err), 0);
	return play(".folded", proxy);
}

TEST(object_selects_waits)
{
	static const char *const backend[] = { ":5432", "10.0.0.5", "TCP 10.0.0.5:5432",
					       "10.0.0.[5-6]:*", "nothing, 10.0.0.5:5432 " };

	for (size_t i = 0; i < ARRAY_SIZE(backend); i++)
		assert_string_equal(
			select_by(FILTER_OBJECT, backend[i]),
			"fetch-1;get;[sleeping] 100\nfetch-2;get;[sleeping] 60\nloop;run;[sleeping] 100\n");
	assert_string_equal(select_by(FILTER_OBJECT, "[::1]:54321"), "fetch-2;get;[sleeping] 40\n");
	assert_string_equal(select_by(FILTER_OBJECT, "/var/*"), "log;put;[iowait] 100\n");
	assert_string_equal(select_by(FILTER_OBJECT, "tcp 10.0.0.9 (a client of port 80)"),
			    "loop;run;[sleeping] 100\n");
	assert_says(select_by(FILTER_OBJECT, "0x1"), "no wait was for such an object");
}

TEST(stopped_includes_frozen)
{
	struct error err;

	assert_int_equal(filter_add(&view.filter, FILTER_STATE, "stopped", &err), 0);
	assert_says(play(".folded", ALONE(.state = STATE_FROZEN)), "[frozen] 100\n");
}

TEST(runnable_includes_throttled)
{
	assert_string_equal(select_by(FILTER_STATE, "runnable"),
			    "spin;run;[runnable] 25\nspin;run;[throttled] 75\n");
	assert_string_equal(select_by(FILTER_STATE, "throttled"), "spin;run;[throttled] 75\n");
	assert_says(select_by(FILTER_STATE, "off-cpu"), "[throttled] 75\n");
}
