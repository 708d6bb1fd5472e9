// SPDX-License-Identifier: GPL-2.0
/* The text of folded, report, waits and once, and what the filters say, for one small run. */
#include "support/story.h"
#include "support/unit.h"

#define HEADING "server on box, 2024-01-01 00:00:00.000 UTC, 2.00 s at 100 Hz\nLabels: service=db\n"

typedef void teller(struct feed *feed);

/* Frames are separated by blanks, and a kernel's start with '!'. */
static uint32_t stack(struct feed *feed, const char *names)
{
	AUTO_FREE char *copy = xstrdup(names);
	uint32_t frames[16];
	size_t depth = 0;

	for (char *name = strtok(copy, " "); name; name = strtok(NULL, " ")) {
		struct feed_frame frame = { name + (*name == '!'),
					    .flags = *name == '!' ? FRAME_KERNEL : 0 };

		frames[depth++] = feed_frame(feed, &frame);
	}
	return feed_stack(feed, frames, depth);
}

static void lock(struct feed *feed, uint64_t tick, uint64_t key, const char *names,
		 const char *object, uint64_t holder)
{
	feed_change(feed, tick, key,
		    &(struct feed_change){ stack(feed, names), STATE_SLEEPING, .syscall = "futex",
					   .object = object, .holder = holder, .switches = tick });
}

/* A writer syncs for half a second, with a client behind it, then naps in short steps. */
static void tell_slow_sync(struct feed *feed)
{
	feed_thread(feed, 0, 1, 10, 10, "writer");
	feed_thread(feed, 0, 2, 10, 11, "client");
	feed_change(feed, 0, 1, &(struct feed_change){ .stack = stack(feed, "main parse") });
	feed_change(feed, 0, 2,
		    &(struct feed_change){ .stack = stack(feed, "run sort sort sort") });
	feed_change(feed, 49, 1, &(struct feed_change){ .stack = stack(feed, "main rare") });
	feed_change(feed, 50, 1,
		    &(struct feed_change){ stack(feed, "main fsync !ext4_sync_file"), STATE_IOWAIT,
					   .syscall = "fsync", .object = "/db/log" });
	lock(feed, 70, 2, "run lock", "futex 0x10", 1);
	feed_exit(feed, 100, 2);
	for (uint64_t tick = 100; tick < 200; tick += 5)
		lock(feed, tick, 1, "main nap", NULL, 0);
}

static void tell_deadlock(struct feed *feed)
{
	static const char *const names[] = { "left", "right", "late", "selfish" };

	for (uint32_t i = 0; i < 10; i++) {
		feed_thread(feed, 0, i + 1, 10, 10 + i + (i == 9), i < 4 ? names[i] : "idle");
		lock(feed, 0, i + 1, "run wait", "futex 0x40", 0);
	}
	lock(feed, 0, 1, "run lock", "futex 0x10", 2);
	lock(feed, 0, 2, "run lock", "futex 0x20", 1);
	lock(feed, 0, 3, "run lock", "futex 0x10", 2);
	lock(feed, 0, 4, "run relock", "futex 0x30", 4);
}

/* Two threads are behind one that reads, and one more is idle. */
static void tell_queue(struct feed *feed)
{
	static const char *const names[] = { "idle", "client", "client", "reader" };

	for (uint32_t i = 0; i < ARRAY_SIZE(names); i++)
		feed_thread(feed, 0, i + 1, 10, 10 + i, names[i]);
	lock(feed, 0, 1, "wait", NULL, 0);
	lock(feed, 0, 2, "lock", "futex 0x10", 4);
	lock(feed, 0, 3, "wait", NULL, 0);
	feed_change(
		feed, 0, 4,
		&(struct feed_change){ stack(feed, "read"), STATE_SLEEPING, .syscall = "read" });
	lock(feed, 150, 3, "lock", "futex 0x10", 4);
}

static void tell_system_calls(struct feed *feed)
{
	static const struct {
		uint64_t tick;
		enum thread_state state;
		const char *frames;
	} steps[] = {
		{ 0, STATE_IOWAIT,
		  "fsync !do_syscall_64 !__x64_sys_fsync !ext4_sync_file !file_write_and_wait_range "
		  "!__filemap_fdatawait_range !io_schedule !schedule !__schedule" },
		{ 100, STATE_RUNNING, "getpid !entry_SYSCALL_64_after_hwframe !do_syscall_64" },
		{ 160, STATE_SLEEPING, "schedule !do_nanosleep !schedule !__schedule" },
		{ 188, STATE_RUNNABLE, "schedule !do_nanosleep !schedule !__schedule" },
		{ 198, STATE_RUNNING, "noise" },
	};

	feed_thread(feed, 0, 1, 10, 10, "db");
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		feed_change(feed, steps[i].tick, 1,
			    &(struct feed_change){ .stack = stack(feed, steps[i].frames),
						   .state = steps[i].state });
}

static void tell_odd_names(struct feed *feed)
{
	static const char *const names[] = { "a;b\nc\xff", "", "worker 2" };

	for (uint32_t i = 0; i < ARRAY_SIZE(names); i++) {
		feed_thread(feed, 0, i + 1, 10, 10 + i, names[i]);
		feed_change(
			feed, 0, i + 1,
			&(struct feed_change){ .stack = stack(feed, i ? "" : "[u8;4] _ZN1a1bEv") });
	}
}

static void tell_crowd(struct feed *feed)
{
	for (uint32_t i = 0; i < 500; i++) {
		feed_thread(feed, 0, i + 1, 10, 10 + i, "idle");
		lock(feed, 0, i + 1, "run wait", NULL, 0);
	}
}

/* Checks the file's text, or else the notice. Takes over the filter. */
static void check(teller *tell, const char *path, struct view_options view, const char *text,
		  const char *notice)
{
	const struct outputs_options *options = ONE_OUTPUT(path, .view = view);
	struct outputs *outputs = open_checked(options);
	struct outputs_totals totals;
	AUTO_FREE char *written = NULL;

	feed_begin(outputs_feed(outputs), &story_session);
	tell(outputs_feed(outputs));
	feed_advance(outputs_feed(outputs), 200);
	totals = finish_checked(outputs);
	filter_destroy(view.filter);
	written = story_read(path, NULL);
	assert_string_equal(written, text);
	assert_string_equal(totals.notice, notice);
}

static struct view_options filtered(enum filter_kind kind, const char *value)
{
	struct view_options view = {};
	struct error err;

	assert_int_equal(filter_add(&view.filter, kind, value, &err), 0);
	return view;
}

TEST(report)
{
	check(tell_slow_sync, "a.txt", (struct view_options){},
	      HEADING "\n"
		      "Thread         total        running       sleeping         iowait\n"
		      "writer-10/10  2.00 s  0.50 s  25.0%  1.00 s  50.0%  0.50 s  25.0%\n"
		      "client-10/11  1.00 s  0.70 s  70.0%  0.30 s  30.0%              -\n"
		      "All           3.00 s  1.20 s  40.0%  1.30 s  43.3%  0.50 s  16.7%\n"
		      "\n"
		      "Waits by lock\n"
		      "      0.30 s  futex 0x10  (client in futex)\n"
		      "\n"
		      "Waits by file\n"
		      "      0.50 s  /db/log  (writer in fsync)\n"
		      "\n"
		      "writer\n"
		      " 100.0%      2.00 s  main\n"
		      "  50.0%      1.00 s  ├─ nap\n"
		      "  50.0%      1.00 s  │  [sleeping]\n"
		      "  25.0%      0.50 s  ├─ fsync\n"
		      "  25.0%      0.50 s  │  ext4_sync_file [k]\n"
		      "  25.0%      0.50 s  │  [iowait]\n"
		      "  24.5%      0.49 s  ├─ parse\n"
		      "  24.5%      0.49 s  │  [running]\n"
		      "   0.5%      0.01 s  └─ (1 small branch)\n"
		      "\n"
		      "client\n"
		      " 100.0%      1.00 s  run\n"
		      "  70.0%      0.70 s  ├─ sort (3 times)\n"
		      "  70.0%      0.70 s  │  [running]\n"
		      "  30.0%      0.30 s  └─ lock\n"
		      "  30.0%      0.30 s     [sleeping]\n",
	      "");
}

TEST(report_is_brief_about_the_kernel)
{
	check(tell_system_calls, "a.txt", (struct view_options){},
	      HEADING
	      "\n"
	      "Thread     total        running       runnable       sleeping         iowait\n"
	      "db-10/10  2.00 s  0.62 s  31.0%  0.10 s   5.0%  0.28 s  14.0%  1.00 s  50.0%\n"
	      "\n"
	      "db\n"
	      "  50.0%      1.00 s  ├─ fsync\n"
	      "  50.0%      1.00 s  │  __x64_sys_fsync > ext4_sync_file > file_write_and_wait_range [k]\n"
	      "  50.0%      1.00 s  │  __filemap_fdatawait_range > io_schedule [k]\n"
	      "  50.0%      1.00 s  │  [iowait]\n"
	      "  30.0%      0.60 s  ├─ getpid\n"
	      "  30.0%      0.60 s  │  do_syscall_64 [k]\n"
	      "  30.0%      0.60 s  │  [running]\n"
	      "  19.0%      0.38 s  ├─ schedule\n"
	      "  19.0%      0.38 s  │  do_nanosleep [k]\n"
	      "  14.0%      0.28 s  │  ├─ [sleeping]\n"
	      "   5.0%      0.10 s  │  └─ [runnable]\n"
	      "   1.0%      0.02 s  └─ (1 small branch)\n",
	      "");
}

TEST(report_of_a_crowd)
{
	check(tell_crowd, "a.txt", (struct view_options){},
	      HEADING "\n"
		      "Thread                  total          sleeping\n"
		      "idle (500 threads)  1000.00 s  1000.00 s 100.0%\n"
		      "Threads of one name are added up; --per-thread keeps them apart.\n"
		      "\n"
		      "idle (500 threads)\n"
		      " 100.0%   1000.00 s  run\n"
		      " 100.0%   1000.00 s  wait\n"
		      " 100.0%   1000.00 s  [sleeping]\n",
	      "");
}

TEST(waits)
{
	struct view_options view = filtered(FILTER_SLOWER_THAN, "100ms");

	view.blame = true;
	check(tell_slow_sync, "a.waits", view,
	      HEADING
	      "Filters: --slower-than 100ms\n"
	      "\n"
	      "2 waits, longest first. Each end is good to one tick (10 ms).\n"
	      "\n"
	      "0.500 s  writer-10/10  iowait in fsync on /db/log\n"
	      "    from +0.500 s (00:00:00.500)\n"
	      "        ext4_sync_file [k]\n"
	      "        fsync\n"
	      "        main\n"
	      "\n"
	      "0.300 s  client-10/11  sleeping in futex on futex 0x10, held by writer (10)\n"
	      "    from +0.700 s (00:00:00.700)\n"
	      "        lock\n"
	      "        run\n"
	      "      [held by writer]\n"
	      "        [iowait]\n"
	      "        ext4_sync_file [k]\n"
	      "        fsync\n"
	      "        main\n",
	      "");
}

static void pass_lock(struct feed *feed, uint64_t tick, uint64_t holder)
{
	feed_change(feed, tick, 1,
		    &(struct feed_change){ stack(feed, "lock"), STATE_SLEEPING, .syscall = "futex",
					   .object = "futex 0x10", .holder = holder });
}

static void tell_busy_holder(struct feed *feed)
{
	feed_thread(feed, 0, 1, 10, 10, "client");
	feed_thread(feed, 0, 2, 10, 11, "busy");
	feed_thread(feed, 0, 3, 10, 12, "brief");
	feed_change(feed, 0, 3, &(struct feed_change){ .stack = stack(feed, "log") });
	lock(feed, 0, 1, "lock", "futex 0x10", 2);
	for (int tick = 0; tick < 190; tick++)
		feed_change(
			feed, tick, 2,
			&(struct feed_change){ .stack = stack(feed, tick % 3 ? "compute" : "parse"),
					       .cpu = tick % 2 });
	pass_lock(feed, 190, 3);
}

/* Together they hold it for longer, and each takes the slot of one that has gone. */
static void tell_many_brief_holders(struct feed *feed)
{
	feed_thread(feed, 0, 1, 10, 10, "client");
	feed_thread(feed, 0, 2, 10, 11, "busy");
	feed_change(feed, 0, 2, &(struct feed_change){ .stack = stack(feed, "compute") });
	pass_lock(feed, 0, 2);
	for (uint32_t tick = 40; tick < 200; tick += 5) {
		feed_exit(feed, tick, tick - 5);
		feed_thread(feed, tick, tick, 10, tick, "brief");
		feed_change(feed, tick, tick, &(struct feed_change){ .stack = stack(feed, "log") });
		pass_lock(feed, tick, tick);
	}
}

/* It takes the lead only on its way out. */
static void tell_late_holder(struct feed *feed)
{
	feed_thread(feed, 0, 1, 10, 10, "client");
	feed_thread(feed, 0, 2, 10, 11, "busy");
	feed_thread(feed, 0, 3, 10, 12, "first");
	feed_change(feed, 0, 2, &(struct feed_change){ .stack = stack(feed, "compute") });
	feed_change(feed, 0, 3, &(struct feed_change){ .stack = stack(feed, "log") });
	pass_lock(feed, 0, 3);
	pass_lock(feed, 99, 2);
	feed_change(feed, 198, 2, &(struct feed_change){ .stack = stack(feed, "unlock") });
}

static void assert_busy_is_blamed(teller *tell)
{
	check(tell, "a.waits", (struct view_options){ .blame = true },
	      HEADING "\n"
		      "1 wait, longest first. Each end is good to one tick (10 ms).\n"
		      "\n"
		      "2.000 s  client-10/10  sleeping in futex on futex 0x10, held by busy (11)\n"
		      "    from +0.000 s (00:00:00.000) or earlier, still waiting when last seen\n"
		      "        lock\n"
		      "      [held by busy]\n"
		      "        compute\n",
	      "");
}

TEST(a_wait_is_blamed_on_its_largest_share)
{
	assert_busy_is_blamed(tell_busy_holder);
	assert_busy_is_blamed(tell_many_brief_holders);
	assert_busy_is_blamed(tell_late_holder);
}

TEST(many_waits_are_summed)
{
	check(tell_queue, "a.waits", filtered(FILTER_SYSCALL, "futex"),
	      HEADING
	      "Filters: --syscall futex\n"
	      "\n"
	      "4 waits, longest first. Each end is good to one tick (10 ms).\n"
	      "\n"
	      "       total  waits     longest\n"
	      "     2.500 s      2     2.000 s  client: sleeping in futex on futex 0x10, held by reader\n"
	      "     2.000 s      1     2.000 s  idle: sleeping in futex\n"
	      "     1.500 s      1     1.500 s  client: sleeping in futex\n"
	      "\n"
	      "2.000 s  idle-10/10  sleeping in futex\n"
	      "    from +0.000 s (00:00:00.000) or earlier, still waiting when last seen\n"
	      "        wait\n"
	      "\n"
	      "2.000 s  client-10/11  sleeping in futex on futex 0x10, held by reader (13)\n"
	      "    from +0.000 s (00:00:00.000) or earlier, still waiting when last seen\n"
	      "        lock\n"
	      "\n"
	      "1.500 s  client-10/12  sleeping in futex\n"
	      "    from +0.000 s (00:00:00.000) or earlier\n"
	      "        wait\n"
	      "\n"
	      "0.500 s  client-10/12  sleeping in futex on futex 0x10, held by reader (13)\n"
	      "    from +1.500 s (00:00:01.500), still waiting when last seen\n"
	      "        lock\n",
	      "");
}

TEST(once_starts_with_who_holds_others_up)
{
	check(tell_queue, "a.once", (struct view_options){},
	      HEADING "\n"
		      "4 threads with 3 distinct stacks at +1.990 s.\n"
		      "\n"
		      "1 thread sleeping in read\n"
		      "    reader-10/13; holds up 2 threads\n"
		      "        read\n"
		      "\n"
		      "2 threads sleeping in futex\n"
		      "    client-10/11-12 on futex 0x10, held by reader (13)\n"
		      "        lock\n"
		      "\n"
		      "1 thread sleeping in futex\n"
		      "    idle-10/10\n"
		      "        wait\n",
	      "");
}

TEST(once)
{
	check(tell_deadlock, "a.once", (struct view_options){},
	      "Deadlock: 2 threads wait for each other\n"
	      "    right-10/11 waits for futex 0x20, held by left-10/10\n"
	      "    left-10/10 waits for futex 0x10, held by right-10/11\n"
	      "\n"
	      "Deadlock: a thread waits for a lock that it holds\n"
	      "    selfish-10/13 waits for futex 0x30, held by selfish-10/13\n"
	      "\n" HEADING "\n"
	      "10 threads with 3 distinct stacks at +1.990 s.\n"
	      "\n"
	      "1 thread sleeping in futex\n"
	      "    selfish-10/13 on futex 0x30, held by selfish (13)\n"
	      "        relock\n"
	      "        run\n"
	      "\n"
	      "3 threads sleeping in futex\n"
	      "    late-10/12 on futex 0x10, held by right (11)\n"
	      "    left-10/10 on futex 0x10, held by right (11)\n"
	      "    right-10/11 on futex 0x20, held by left (10)\n"
	      "        lock\n"
	      "        run\n"
	      "\n"
	      "6 threads sleeping in futex\n"
	      "    idle-10/14-18,20 on futex 0x40\n"
	      "        wait\n"
	      "        run\n",
	      "");
}

TEST(names_cannot_break_a_folded_line)
{
	check(tell_odd_names, "a.folded", (struct view_options){},
	      "[unnamed] 200\na:b?c?;[u8:4];a::b 200\nworker_2 200\n", "");
	check(tell_odd_names, "a.folded", (struct view_options){ .no_demangle = true },
	      "[unnamed] 200\na:b?c?;[u8:4];_ZN1a1bEv 200\nworker_2 200\n", "");
}

TEST(filters_are_forgiving)
{
	static const char sync[] = "writer;main;fsync;ext4_sync_file_[k];[iowait] 50\n";
	static const char client[] =
		"client;run;lock;[sleeping] 30\nclient;run;sort;sort;sort 70\n";

	check(tell_slow_sync, "a", filtered(FILTER_STATE, " IO_wait , stopped"), sync, "");
	check(tell_slow_sync, "a", filtered(FILTER_SYSCALL, "SYS_Fsync, epollwait"), sync, "");
	check(tell_slow_sync, "a", filtered(FILTER_SYSCALL, "74"), sync, "");
	check(tell_slow_sync, "a", filtered(FILTER_SLOWER_THAN, "0.5 S"), sync, "");
	check(tell_slow_sync, "a", filtered(FILTER_THREAD, "nobody, CLI*"), client, "");
	check(tell_slow_sync, "a", filtered(FILTER_THREAD, "11"), client, "");
}

TEST(filters_that_match_nothing_say_so)
{
	check(tell_slow_sync, "a", filtered(FILTER_STATE, "stopped"), "",
	      "nothing matched --state stopped; the states seen were: running, sleeping, iowait");
	check(tell_slow_sync, "a", filtered(FILTER_SYSCALL, "read"), "",
	      "nothing matched --syscall read; the calls seen were: futex, fsync");
	check(tell_slow_sync, "a", filtered(FILTER_SLOWER_THAN, "501ms"), "",
	      "nothing matched --slower-than 501ms; the longest wait was 500 ms");
	check(tell_slow_sync, "a", filtered(FILTER_THREAD, "1"), "",
	      "nothing matched --thread 1; no thread has such a name or id (--format report lists them)");
	check(tell_slow_sync, "a", filtered(FILTER_MATCH, "sleep"), "",
	      "nothing matched --match sleep; no frame has such a name (letter case counts)");
	check(tell_slow_sync, "a", filtered(FILTER_EXCLUDE, "."), "",
	      "nothing matched --exclude .; --exclude removed every stack that was left");
}

static void assert_refused(enum filter_kind kind, const char *value, const char *phrase)
{
	struct filter *filter = NULL;
	struct error err;

	assert_int_equal(filter_add(&filter, kind, value, &err), -1);
	filter_destroy(filter);
	assert_says(err.text, phrase);
}

TEST(bad_filters_name_good_ones)
{
	assert_refused(FILTER_STATE, "running,asleep",
		       "running, runnable, sleeping, uninterruptible, iowait, stopped, off-cpu");
	assert_refused(FILTER_STATE, " , ", "empty");
	assert_refused(FILTER_SYSCALL, "fsnyc", "did you mean fsync?");
	assert_refused(FILTER_SYSCALL, "sleep", "nanosleep, clock_nanosleep");
	assert_refused(FILTER_SYSCALL, "zzz", "such as read, write");
	assert_refused(FILTER_MATCH, "a(", "not a regular expression");
	assert_refused(FILTER_SLOWER_THAN, "long", "not a time");
}
