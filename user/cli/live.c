// SPDX-License-Identifier: GPL-2.0
#include "cli/live.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/cgroup.h"
#include "cli/head_start.h"
#include "cli/launch.h"
#include "cli/priority.h"
#include "cli/say.h"
#include "cli/shortfall.h"
#include "cli/status.h"
#include "cli/summary.h"
#include "cli/target.h"
#include "cli/top.h"
#include "elf/file_helper.h"
#include "pipeline/pipeline.h"
#include "profile/filter.h"
#include "ring/device.h"
#include "ring/ring.h"

/* A wake-up costs about as much as a tick's work, so the ring is left to fill for this long. */
#define BEAT_MS 250
/* But samples are dear until the module has been taught their stacks. */
#define FIRST_WAIT_MS 8
/* And the name of an interpreter's function can be read only while its process lives. */
#define HURRIED_WAIT_MS 20

/* Outputs lag by this much, so that a waker can be given the ticks of the wait that it ended. */
#define WAKER_SECONDS 10

/* After a stop, how long the module may stay silent before we write what we have. */
#define END_PATIENCE_NS (10 * NS_PER_SECOND)

struct live {
	const struct options *options;
	struct outputs *outputs;
	struct cgroup cgroup;
	struct launch launch;
	struct device device;
	struct ring ring;
	struct pipeline *pipeline;
	struct priority priority;
	struct top *top; /* under .device_lock, for the signal thread */

	struct wts_start start;
	struct wts_stats stats;
	struct session session;
	char *description;
	char host[HOST_NAME_MAX + 1];

	bool wants_progress;
	bool warned_of_threads;
	struct shortfall_watch rate_watch;
	int wait_ms;
	uint64_t last_beat_ns;
	uint64_t last_heard_ns; /* the last record, or the last pass before the stop */
	int status; /* if the run fails */

	/* The signal thread stops the capture, so the device must not be closed meanwhile. */
	pthread_mutex_t device_lock;
	atomic_bool stopping;
};

static int open_handle(void *device, uint64_t handle, const char *path)
{
	(void)path;
	return device_open_handle(device, handle);
}

static int teach(void *device, struct wts_teach *request)
{
	return device_teach(device, request);
}

static int make_request(void *device, unsigned long command, void *argument)
{
	return ioctl(((struct device *)device)->fd, command, argument);
}

static uint64_t ticks_begun(void *device)
{
	const struct live *live = (const void *)((char *)device - offsetof(struct live, device));
	uint64_t start_ns = live->session.start_monotonic_ns, now_ns = clock_ns(CLOCK_MONOTONIC);

	return start_ns && now_ns > start_ns ?
		       session_ns_to_ticks(&live->session, now_ns - start_ns) :
		       0;
}

static int read_memory(void *device, struct wts_read *request)
{
	return device_read_memory(device, request);
}

/* The helper may open thousands of files at once. A command keeps the limit that it had. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* If the request fails, END does not come, which read_ring() reports. */
static void stop(struct live *live)
{
	pthread_mutex_lock(&live->device_lock);
	live->stopping = true;
	device_stop(&live->device);
	top_ask_to_end(live->top);
	pthread_mutex_unlock(&live->device_lock);
}

static void quit(void *live)
{
	stop(live);
}

static void take_signal(void *context, int number, bool from_terminal)
{
	struct live *live = context;

	launch_forward(&live->launch, number, from_terminal);
	if (number != SIGCHLD || launch_has_exited(&live->launch))
		stop(live);
}

static int open_device(struct live *live, struct error *err)
{
	if (device_open(&live->device, err))
		return -1;
	raise_file_limit();
	return file_helper_start(&(struct file_opener){ open_handle, &live->device },
				 live->device.fd, err);
}

static int prepare(struct live *live, struct error *err)
{
	const struct options *options = live->options;
	struct error device_error;
	int no_device;

	priority_init(&live->priority);
	/* Both of these fork, so they come before any thread. */
	if (options->command && launch_prepare(&live->launch, options->command, options->user, err))
		return -1;
	priority_restore(&live->priority, live->launch.pid);
	no_device = open_device(live, &device_error);
	live->top = options->top ? top_create(err) : NULL;
	if (options->top && !live->top)
		return -1;

	/* What can be refused without the module is reported first. */
	if (options->cgroup && cgroup_open(&live->cgroup, options->cgroup, err))
		return -1;
	live->outputs = outputs_open(&options->outputs, err);
	if (!live->outputs)
		return -1;
	if (no_device) {
		*err = device_error;
		return -1;
	}

	/* Progress would be mixed with a command's output, or with profiles as they appear. */
	live->wants_progress =
		!options->quiet && !options->top && !options->command && !options->outputs.once &&
		!(outputs_are_series(&options->outputs) && outputs_use_stdout(live->outputs));
	live->description = target_describe(options);
	gethostname(live->host, sizeof(live->host) - 1);
	live->session = (struct session){
		.frequency = options->frequency,
		.host = live->host,
		.command = live->description,
		.labels = options->labels.items,
		.label_count = options->labels.count,
		.once = options->outputs.once,
	};
	return signals_take(take_signal, live, live->status, err);
}

static int follow_chains(struct live *live, struct pipeline_options *stages, struct error *err)
{
	struct outputs_needs needs = outputs_needs(live->outputs);
	uint64_t features = live->device.info.features;
	uint32_t *flags = &live->start.flags;

	if (live->options->wakers && (~features & (WTS_FEATURE_CHAINS | WTS_FEATURE_EVENTS)))
		return error_set(
			err,
			"--wakers needs a newer module, and a kernel with tracepoints; load the module that came with this wtread");
	if (!(features & WTS_FEATURE_CHAINS)) {
		if (live->options->outputs.view.blame)
			say("warning: this module follows only glibc mutexes; load the one that came with this wtread");
		return 0;
	}
	*flags |= WTS_START_STATES;
	if (needs.holders || needs.objects)
		*flags |= WTS_START_CHAINS;
	/* Kernel frames show which kind of lock is waited for, and objects who uses an end. */
	if (needs.holders)
		*flags &= ~WTS_START_NO_KERNEL;
	if (needs.chains)
		*flags |= WTS_START_OUTSIDE | WTS_START_OBJECTS;
	live->session.blame = needs.chains;
	live->session.wakers = live->options->wakers && !live->session.once;
	if (live->session.wakers) {
		*flags |= WTS_START_WAKERS;
		stages->hold_ticks = (uint64_t)WAKER_SECONDS * live->session.frequency;
	}
	return 0;
}

/* Of a single service or command, titles would only add to what a shared profile gives away. */
static struct titles_options choose_titles(struct live *live)
{
	const struct options *options = live->options;
	bool wanted = outputs_needs(live->outputs).processes &&
		      (options->all || options->cgroup || options->top ||
		       filter_has(options->outputs.view.filter, FILTER_TITLE));

	return (struct titles_options){
		.wants_cgroups = wanted && titles_can_read_cgroups(),
		.read_memory = wanted && !options->outputs.no_titles ? read_memory : NULL,
		.context = &live->device,
		.own_pids = { getpid(), file_helper_pid() },
		.frequency = options->frequency,
	};
}

static int start(struct live *live, struct error *err)
{
	const struct options *options = live->options;
	struct pipeline_options stages = { .engine = options->engine,
					   .open_file = open_handle,
					   .context = &live->device,
					   .request = make_request,
					   .ticks_begun = ticks_begun,
					   .features = live->device.info.features };
	struct wts_start *request = &live->start;
	uint64_t features = live->device.info.features;
	struct outputs_needs needs = outputs_needs(live->outputs);

	priority_review(&live->priority, false);
	*request = target_request(options, live->outputs, &live->device.info,
				  options->cgroup ? live->cgroup.fd : -1);
	stages.wants_holders = request->flags & WTS_START_LOCKS;
	stages.task_stack_limit = options->goroutines ? options->stack_size : 0;
	request->max_ticks = session_ns_to_ticks(&live->session, options->duration_ns);
	if (features & WTS_FEATURE_MOVED_CODE)
		request->flags |= WTS_START_MOVED_CODE;
	if (follow_chains(live, &stages, err))
		return -1;
	/* A command has yet to map anything, and a whole machine's files take long to open. */
	if (features & WTS_FEATURE_RECIPES && !options->command &&
	    (!options->all || options->outputs.once))
		request->flags |= WTS_START_HOLD;
	stages.titles = choose_titles(live);
	if (features & WTS_FEATURE_GAPS)
		request->flags |= WTS_START_GAPS;
	if (features & WTS_FEATURE_SEQUEL)
		request->flags |= WTS_START_SEQUEL;
	if (features & WTS_FEATURE_PATTERNS && !options->outputs.once) {
		request->flags |= options->check_stacks ? WTS_START_CHECK : 0;
		request->flags |= needs.lengths || needs.chains ? 0 : WTS_START_MERGE;
		stages.teach = teach;
	}
	if (options->command) {
		request->pids = (uintptr_t)&live->launch.pid;
		request->nr_pids = 1;
	}
	if (device_start(&live->device, request, err) ||
	    ring_map(&live->ring, live->device.fd, request->ring_size, err))
		return -1;
	live->pipeline = pipeline_create(&stages, live->outputs, err);
	if (!live->pipeline)
		return -1;
	if (request->flags & WTS_START_HOLD) {
		head_start_take(&live->ring, live->pipeline);
		if (device_begin(&live->device, request, err))
			return -1;
	}

	/* A signal may have come when there was nothing to stop yet. */
	if (live->stopping)
		stop(live);
	live->last_heard_ns = clock_ns(CLOCK_MONOTONIC);

	live->session.start_monotonic_ns = request->start_ns;
	live->session.start_ns = request->start_ns + clock_offset_ns();
	outputs_follow_clock(live->outputs, clock_offset_ns);
	feed_begin(outputs_feed(live->outputs), &live->session);
	if (live->top && top_start(live->top, outputs_feed(live->outputs), &options->outputs.view,
				   quit, live, err))
		return -1;
	pipeline_set_stats(live->pipeline, &live->stats);
	if (options->command)
		launch_release(&live->launch, outputs_use_stdout(live->outputs));
	return 0;
}

static int read_ring(struct live *live, uint64_t now_ns, struct error *err)
{
	const struct drain *drain = pipeline_drain(live->pipeline);
	struct record record;

	ring_begin(&live->ring);
	pipeline_begin_records(live->pipeline);
	if (ring_has_more(&live->ring) || !live->stopping)
		live->last_heard_ns = now_ns;
	while (ring_has_more(&live->ring) && !drain->ended) {
		enum record_verdict verdict = ring_next(&live->ring, &record);

		if (verdict == RECORD_UNFRAMED)
			return error_set(
				err,
				"the module's ring is corrupt, so the profile ends early; load the module that came with this wtread");
		pipeline_record(live->pipeline, verdict, &record);
	}
	ring_release(&live->ring);
	if (pipeline_end_pass(live->pipeline))
		live->wait_ms = MIN(live->wait_ms, HURRIED_WAIT_MS);
	if (live->start.flags & WTS_START_GAPS)
		device_charge(&live->device, pipeline_cpu_ns(live->pipeline));

	if (live->stopping && now_ns > live->last_heard_ns + END_PATIENCE_NS)
		return error_set(
			err,
			"the module did not finish, so the last ticks are missing; see the kernel's log (dmesg)");
	return 0;
}

/* A failure means that the new cgroup has been removed too. Its successor will be noticed. */
static void follow_cgroup(struct live *live)
{
	if (live->cgroup.path && cgroup_reopen(&live->cgroup))
		device_set_cgroup(&live->device, live->cgroup.fd);
}

static void show_progress(struct live *live)
{
	const struct wts_stats *stats = &live->stats;
	uint64_t limit_ns = live->options->duration_ns;

	if (!live->wants_progress || !say_can_show_progress())
		return;
	say_progress("sampling %" PRIu32 " thread%s, %.1f s%s%s%s; Ctrl-C to finish",
		     stats->threads, plural(stats->threads),
		     (double)stats->ticks / live->session.frequency, limit_ns ? " of " : "",
		     limit_ns ? value_show_time(limit_ns).text : "",
		     stats->lost_ring || stats->lost_budget ? ", some lost" : "");
}

static int read_stats(struct live *live, struct error *err)
{
	if (device_stats(&live->device, &live->stats, err))
		return -1;
	pipeline_set_stats(live->pipeline, &live->stats);
	return 0;
}

static void beat(struct live *live)
{
	/* A run that writes a series of files may never reach its summary. */
	uint64_t review_ns = live->options->outputs.every_ns ?: live->options->outputs.history_ns;
	struct error ignored;

	priority_review(&live->priority, false);
	read_stats(live, &ignored);
	pipeline_flush(live->pipeline);
	follow_cgroup(live);
	if (review_ns && !live->warned_of_threads)
		live->warned_of_threads =
			summary_warn_of_missing_threads(pipeline_health(live->pipeline));
	if (review_ns)
		shortfall_watch_rate(&live->rate_watch, &live->session, review_ns,
				     pipeline_health(live->pipeline));
	show_progress(live);
	if (pipeline_has_failed(live->pipeline))
		stop(live);
}

static int wait_and_work(struct live *live, struct error *err)
{
	/* After a stop, read on even if the queue is full: at most one ring's worth is to come. */
	bool hold_back = !live->stopping && pipeline_is_full(live->pipeline);
	enum {
		RING,
		CGROUP
	};
	struct pollfd watched[] = {
		[RING] = { .fd = hold_back ? -1 : live->device.fd, .events = POLLIN },
		[CGROUP] = { .fd = live->cgroup.path ? live->cgroup.watch_fd : -1,
			     .events = POLLIN },
	};
	uint64_t now_ns;

	poll(watched, ARRAY_SIZE(watched), live->wait_ms);
	live->wait_ms = MIN(4 * live->wait_ms, BEAT_MS);
	now_ns = clock_ns(CLOCK_MONOTONIC);
	if (watched[CGROUP].revents)
		follow_cgroup(live);
	if (hold_back)
		live->last_heard_ns = now_ns;
	else if (read_ring(live, now_ns, err))
		return -1;
	if (now_ns - live->last_beat_ns < BEAT_MS * NS_PER_MS)
		return 0;
	live->last_beat_ns = now_ns;
	beat(live);
	return 0;
}

static int sample(struct live *live, struct error *err)
{
	while (!pipeline_drain(live->pipeline)->ended) {
		if (wait_and_work(live, err))
			return -1;
	}
	return read_stats(live, err);
}

static void end_capture(struct live *live)
{
	top_end(live->top);
	if (live->device.fd >= 0)
		file_helper_end_handles();
	ring_unmap(&live->ring);
	pthread_mutex_lock(&live->device_lock);
	device_close(&live->device);
	pthread_mutex_unlock(&live->device_lock);
	cgroup_close(&live->cgroup);
}

static void summarize(struct live *live, const struct outputs_totals *totals)
{
	struct summary_capture capture = {
		.start = &live->start,
		.module = &live->stats,
		.drain = &pipeline_drain(live->pipeline)->counts,
		.runtimes = &pipeline_drain(live->pipeline)->runtimes,
		.namer = pipeline_namer(live->pipeline),
		.cpu_percent = live->device.info.cpu_percent,
	};

	summary_print(&(struct summary){ live->options, &live->session, totals,
					 pipeline_health(live->pipeline), &capture });
}

/* What was sampled before a failure is still written. */
static int sample_and_write(struct live *live, struct error *err)
{
	int result = sample(live, err);
	struct outputs_totals totals;

	priority_review(&live->priority, true);
	end_capture(live);
	if (launch_check(&live->launch, err)) {
		live->status = live->launch.status;
		return -1;
	}
	if (live->wants_progress && say_can_show_progress())
		say_progress("naming frames and writing the profile; a second Ctrl-C gives up");
	pipeline_finish(live->pipeline);
	if (live->wants_progress)
		say_erase_progress();
	if (result && !pipeline_drain(live->pipeline)->settled)
		return -1;
	if (outputs_finish(live->outputs, &totals, err) || result)
		return -1;
	summarize(live, &totals);
	return 0;
}

static void drop_top(struct live *live)
{
	struct top *top = live->top;

	pthread_mutex_lock(&live->device_lock);
	live->top = NULL;
	pthread_mutex_unlock(&live->device_lock);
	top_destroy(top);
}

int live_run(const struct options *options)
{
	struct live live = {
		.options = options,
		.device.fd = -1,
		.wait_ms = FIRST_WAIT_MS,
		.device_lock = PTHREAD_MUTEX_INITIALIZER,
		.status = options->command ? STATUS_FAILURE_WITH_COMMAND : STATUS_FAILURE,
	};
	struct error err;
	bool failed;

	memory_failure_status = live.status;
	failed = prepare(&live, &err) || start(&live, &err) || sample_and_write(&live, &err);
	if (failed)
		say("%s", err.text);
	end_capture(&live);
	pipeline_destroy(live.pipeline);
	drop_top(&live);
	priority_deinit(&live.priority);
	file_helper_stop();
	outputs_destroy(live.outputs);
	free(live.description);

	/* The end of the profile, whatever its cause, is not the end of the command. */
	say_finish();
	signals_only_forward();
	launch_wait(&live.launch);
	if (failed)
		exit_without_closing(live.status);
	return live.launch.status;
}
