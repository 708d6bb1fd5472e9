// SPDX-License-Identifier: GPL-2.0
#include "cli/summary.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/values.h"
#include "cli/cost.h"
#include "cli/say.h"
#include "cli/shortfall.h"
#include "elf/file.h"

#define MAX_FILES_SHOWN 3

static uint64_t elapsed_ns(const struct summary *summary)
{
	return session_ticks_to_ns(summary->session, summary->totals->ticks);
}

static bool knows_rate(const struct summary *summary)
{
	return summary->capture || (health_knows(summary->health, HEALTH_TICKS_SKIPPED) &&
				    summary->health->counts[HEALTH_TICKS]);
}

static double rate_achieved(const struct summary *summary)
{
	const uint64_t *counts = summary->health->counts;
	double rate = summary->session->frequency;

	if (counts[HEALTH_TICKS])
		rate *= 1 - (double)counts[HEALTH_TICKS_SKIPPED] / (double)counts[HEALTH_TICKS];
	return rate;
}

static void print_totals(const struct summary *summary)
{
	const struct outputs_totals *totals = summary->totals;
	const struct session *session = summary->session;
	uint64_t ran = totals->threads - totals->census.idle_threads;
	uint64_t tasks = summary->capture ? summary->capture->drain->tasks.tasks : 0;
	char pace[128] = "", among[128] = "";

	if (tasks)
		snprintf(pace, sizeof(pace), ", %" PRIu64 " goroutine%s", tasks, plural(tasks));
	if (totals->lost && totals->census.idle_threads)
		snprintf(among, sizeof(among), " in the %" PRIu64 " thread%s that ran (%s of all)",
			 ran, plural(ran), value_show_share(totals->lost, totals->samples).text);
	if (!session->once && knows_rate(summary))
		snprintf(pace, sizeof(pace), " in %s, %.1f Hz achieved of %" PRIu32,
			 value_show_time(elapsed_ns(summary)).text, rate_achieved(summary),
			 session->frequency);
	else if (!session->once)
		snprintf(pace, sizeof(pace),
			 " in %s, recorded at %" PRIu32 " Hz, rate achieved not recorded",
			 value_show_time(elapsed_ns(summary)).text, session->frequency);
	say("%" PRIu64 " thread%s, %" PRIu64 " tick%s%s; %s lost%s, %s truncated, %s incomplete",
	    totals->threads - tasks, plural(totals->threads - tasks), totals->ticks,
	    plural(totals->ticks), pace,
	    value_show_share(totals->lost, totals->samples - totals->census.idle_ticks).text, among,
	    value_show_share(totals->truncated, totals->samples).text,
	    value_show_share(totals->incomplete, totals->samples).text);
}

static void advise_truncated(const struct summary *summary)
{
	const uint64_t *ticks = summary->capture->namer->ends.ticks;
	uint32_t size = summary->capture->start->stack_size;

	if (ticks[WALK_END_TOO_DEEP] > ticks[WALK_END_SNAPSHOT])
		say("truncated: stacks have more than %d frames, which is the most that wtread follows",
		    WALK_MAX_FRAMES);
	else if (size < summary->options->stack_size)
		say("truncated: the ring limits --stack-size to %s; raise --buffer-size",
		    value_show_size(size).text);
	else if (size < WTS_MAX_STACK_SIZE)
		say("truncated: stacks are deeper than %s; raise --stack-size",
		    value_show_size(size).text);
	else
		say("truncated: stacks are deeper than %s, the largest --stack-size",
		    value_show_size(size).text);
}

static const char *explain_failure(int error)
{
	switch (error) {
	case ETIMEDOUT:
		return "its file system did not answer, so frames that need it show offsets; check that file system's server or disk";
	case EACCES:
		return "wtread may not read it, so its frames show offsets; a FUSE mount needs allow_other, and an NFS export no_root_squash";
	default:
		return "wtread was stopped or more than 5 s late, and the file had been let go so as not to block umount; keep wtread running, or raise its priority";
	}
}

/* Then it has had its warning, and a debug package would not help. */
static bool was_unreadable(const char *path)
{
	const struct file_failure *failure;
	size_t length = strlen(path);

	for (size_t i = 0; (failure = file_failure_at(i)); i++) {
		if (!strncmp(failure->path, path, length) &&
		    (!failure->path[length] || !strcmp(failure->path + length, " (deleted)")))
			return true;
	}
	return false;
}

static void warn_of_unreadable_files(int error)
{
	const struct file_failure *failure;
	size_t count = 0;

	for (size_t i = 0; (failure = file_failure_at(i)); i++) {
		if (failure->error == error && count++ < MAX_FILES_SHOWN)
			say("warning: %s: %s", failure->path, explain_failure(error));
	}
	if (count > MAX_FILES_SHOWN)
		say("warning: the same goes for %zu more file%s", count - MAX_FILES_SHOWN,
		    plural(count - MAX_FILES_SHOWN));
}

static const char *worst_dead_end(const struct stack_ends *ends)
{
	const struct dead_end *worst = NULL;

	for (size_t i = 0; i < ends->dead_end_count; i++) {
		if (!worst || ends->dead_ends[i].ticks > worst->ticks)
			worst = &ends->dead_ends[i];
	}
	return worst ? worst->path : "some code";
}

static const char *incomplete_advice(unsigned int end)
{
	switch (end) {
	case WALK_END_ABSENT_PAGE:
		return "stack pages were not in memory, and are never faulted in; if the target is swapped out, turn its swap off (memory.swap.max)";
	case WALK_END_OTHER_STACK:
		return "callers are on another stack, which was not copied; no option reaches them";
	case WALK_END_IN_TRANSIT:
		return "threads were between two frames, in longjmp, an exception or a switch of coroutines; there they have no callers";
	case WALK_END_UNCHECKED:
		return "generated code may have hidden its caller, and the loaded module is too old to read it; load the one that came with this wtread";
	case WALK_END_NO_MAPPING:
		return "addresses lie in no known code; if the target has a JIT, have it keep frame pointers";
	case STACK_END_UNVERIFIED:
		return "the target's mappings were locked or changing; if it is stalled, start profiling before that";
	default:
		return "unwind information led nowhere; try the other --unwinder";
	}
}

static void advise_incomplete(const struct stack_ends *ends)
{
	unsigned int worst = STACK_END_UNVERIFIED;

	for (unsigned int end = 0; end < WALK_END_COUNT; end++) {
		if (walk_end_mark(end) == WALK_INCOMPLETE && ends->ticks[end] > ends->ticks[worst])
			worst = end;
	}
	if (worst == WALK_END_NO_RULE && was_unreadable(worst_dead_end(ends)))
		say("incomplete: stacks stop in %s, which could not be read; see the warning above",
		    worst_dead_end(ends));
	else if (worst == WALK_END_NO_RULE && !strcmp(worst_dead_end(ends), "[jit]"))
		say("incomplete: stacks stop in generated code that does not show its caller; have the runtime keep frame pointers, if it can");
	else if (worst == WALK_END_NO_RULE)
		say("incomplete: no unwind information in %s; install its debug package (-dbgsym, -debuginfo), or build it with -fasynchronous-unwind-tables",
		    worst_dead_end(ends));
	else if (worst != WALK_END_32BIT) /* that has had its warning */
		say("incomplete: %s", incomplete_advice(worst));
}

static void advise_names(struct symbols *symbols)
{
	const struct symbols_gap *gaps;
	size_t total = symbols_gaps(symbols, &gaps), count = 0;

	for (size_t i = 0; i < total; i++) {
		if (!was_unreadable(gaps[i].path) && count++ < MAX_FILES_SHOWN)
			say("unnamed frames: %s: %s", gaps[i].path, gaps[i].advice);
	}
	if (count > MAX_FILES_SHOWN)
		say("unnamed frames: also in %zu more file%s", count - MAX_FILES_SHOWN,
		    plural(count - MAX_FILES_SHOWN));
	total = symbols_doubts(symbols, &gaps);
	for (size_t i = 0; i < total && i < MAX_FILES_SHOWN; i++)
		say("uncertain: %s%s: %s", gaps[i].path,
		    i + 1 == MAX_FILES_SHOWN && total > i + 1 ? " and more" : "", gaps[i].advice);
}

/* One line for each runtime, with its commonest cause. */
static void advise_functions(const struct runtimes *runtimes)
{
	vec_for_each(note, &runtimes->notes) {
		bool is_worst = !note->gave_up;

		vec_for_each(other, &runtimes->notes) {
			if (!other->gave_up && other->runtime == note->runtime &&
			    (COMPARE(other->count, note->count) ?: COMPARE(note, other)) > 0)
				is_worst = false;
		}
		if (is_worst)
			say("incomplete: %s frames are missing from %" PRIu64 " stack%s: %s",
			    note->runtime, note->count, plural(note->count), note->why);
	}
	for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++) {
		if (runtimes->doubted[doubt])
			say("uncertain: %" PRIu64 " stack%s: %s", runtimes->doubted[doubt],
			    plural(runtimes->doubted[doubt]), doubt_advice(doubt));
	}
}

/* A recording keeps the kinds, and not the files or the counts. */
static void repeat_doubts(const struct health *health)
{
	for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++) {
		if (health->doubts >> doubt & 1)
			say("uncertain: %s", doubt_advice(doubt));
	}
}

static void print_advice(const struct summary *summary)
{
	if (summary->totals->truncated)
		advise_truncated(summary);
	if (summary->totals->incomplete)
		advise_incomplete(&summary->capture->namer->ends);
	advise_functions(summary->capture->runtimes);
	advise_names(summary->capture->namer->names.symbols);
}

static void print_cost(const struct summary *summary)
{
	uint64_t module = summary->capture->module->cpu_ns, reader = cost_cpu_ns();
	char load[64] = "";

	if (!summary->session->once && summary->totals->ticks)
		snprintf(load, sizeof(load), " (%s of one CPU)",
			 value_show_share(module + reader, elapsed_ns(summary)).text);
	say("cost: %s in the module and %s in wtread%s; peak memory %s",
	    value_show_time(module).text, value_show_time(reader).text, load,
	    value_show_size(cost_peak_bytes()).text);
}

bool summary_warn_of_missing_threads(const struct health *health)
{
	if (health->counts[HEALTH_THREADS_REFUSED])
		say("warning: some threads were left out, for want of memory or past the module's limit; narrow the target, or raise /sys/module/wtsample/parameters/max_threads");
	if (health->counts[HEALTH_BIRTHS_MISSED])
		say("warning: processes were created too fast to track, so a descendant whose parent had exited may be missing; raise -F, or use --cgroup");
	return health->counts[HEALTH_THREADS_REFUSED] || health->counts[HEALTH_BIRTHS_MISSED];
}

static void print_checks(const struct summary *summary)
{
	const struct drain_counts *drain = summary->capture->drain;
	const struct wts_stats *module = summary->capture->module;
	bool differed = drain->differed || module->kernel_differed;

	if (differed || !summary->options->quiet)
		say("%s: %" PRIu64 " of %" PRIu64 " recognised user stacks and %" PRIu64
		    " of %" PRIu64 " kernel stacks differed from a full walk%s",
		    differed ? "warning" : "checked", drain->differed, drain->checked,
		    (uint64_t)module->kernel_differed, (uint64_t)module->kernel_checked,
		    differed ?
			    "; this profile has the full walks, so keep --check-stacks, and report the bug" :
			    "");
}

static void warn_of_capture(const struct summary_capture *capture)
{
	const struct drain_counts *drain = capture->drain;

	if (drain->snapshots_32bit)
		say("warning: 32-bit processes get states and kernel frames, but their user stacks are marked [incomplete]; profile a 64-bit build for those");
	if (drain->unnamed_kernel_frames)
		say("warning: the kernel had no name for some of its code, which is shown as [kernel]");
	vec_for_each(note, &capture->runtimes->notes) {
		if (note->gave_up)
			say("warning: no %s frames in %" PRIu64 " process%s: %s", note->runtime,
			    note->count, note->count == 1 ? "" : "es", note->why);
	}
	warn_of_unreadable_files(ETIMEDOUT);
	warn_of_unreadable_files(EACCES);
	warn_of_unreadable_files(ESTALE);
}

static void warn(const struct summary *summary)
{
	uint64_t malformed = summary->health->counts[HEALTH_MALFORMED_RECORDS];
	const struct options *options = summary->options;

	if (summary->capture)
		warn_of_capture(summary->capture);
	summary_warn_of_missing_threads(summary->health);
	shortfall_warn_of_rate(summary);
	if (malformed)
		say("warning: %" PRIu64
		    " of the module's records made no sense, so stacks may be missing or wrong; load the module that came with this wtread",
		    malformed);
	if (summary->totals->notice[0])
		say("%s", summary->totals->notice);
	else if (!summary->totals->samples)
		say("warning: the profile is empty; %s",
		    options->cgroup ?
			    "no process was in that cgroup" :
			    "no tick fell while the target ran, so raise -F or profile for longer");
}

struct counter {
	const char *name;
	uint64_t value;
};

static void print_counters(const struct counter *counters, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *text =
			xasprintf("\"%s\": %" PRIu64 ", ", counters[i].name, counters[i].value);

		say_verbatim(text);
	}
}

static void print_health(const struct summary *summary)
{
	static const char *const names[HEALTH_COUNT] = {
		[HEALTH_TICKS] = "module_ticks",
		[HEALTH_TICKS_SKIPPED] = "ticks_skipped",
		[HEALTH_LOST_RING] = "lost_ring",
		[HEALTH_LOST_TORN] = "lost_torn",
		[HEALTH_LOST_BUDGET] = "lost_budget",
		[HEALTH_THREADS_REFUSED] = "threads_refused",
		[HEALTH_BIRTHS_MISSED] = "births_missed",
		[HEALTH_MALFORMED_RECORDS] = "malformed_records",
		[HEALTH_TICKS_IN_GAPS] = "ticks_in_gaps",
		[HEALTH_TICKS_LATE] = "ticks_late",
		[HEALTH_THREADS_UNSEEN] = "threads_unseen",
	};

	for (size_t i = 0; i < HEALTH_COUNT; i++) {
		if (summary->capture || health_knows(summary->health, i))
			print_counters(&(struct counter){ names[i], summary->health->counts[i] },
				       1);
	}
}

static void print_capture_counters(const struct summary_capture *capture)
{
	const struct wts_stats *module = capture->module;
	const struct drain_counts *drain = capture->drain;
	const struct counter counters[] = {
		{ "ring_size", capture->start->ring_size },
		{ "stack_size", capture->start->stack_size },
		{ "module_threads", module->threads },
		{ "module_samples", module->samples },
		{ "stack_bytes_copied", module->stack_bytes },
		{ "module_cpu_ns", module->cpu_ns },
		{ "max_irq_ns", module->max_irq_ns },
		{ "map_scans", module->map_scans },
		{ "idle_checks", module->idle_checks },
		{ "samples_merged", module->samples_merged },
		{ "recognised", drain->recognised },
		{ "stacks_checked", drain->checked },
		{ "stacks_differed", drain->differed },
		{ "kernel_stacks_checked", module->kernel_checked },
		{ "kernel_stacks_differed", module->kernel_differed },
		{ "records", drain->records },
		{ "unknown_records", drain->unknown_records },
		{ "snapshots", drain->snapshots },
		{ "frames", drain->frames },
		{ "stack_bytes_read", drain->stack_bytes },
		{ "stack_bytes_used", drain->stack_bytes_used },
	};

	print_counters(counters, ARRAY_SIZE(counters));
}

static void print_stats(const struct summary *summary)
{
	const struct outputs_totals *totals = summary->totals;
	const struct counter counters[] = {
		{ "threads", totals->threads },
		{ "ticks", totals->ticks },
		{ "samples", totals->samples },
		{ "lost", totals->lost },
		{ "truncated", totals->truncated },
		{ "incomplete", totals->incomplete },
		{ "files", totals->files },
		{ "frequency", summary->session->frequency },
		{ "reader_cpu_ns", cost_cpu_ns() },
		{ "reader_peak_bytes", cost_peak_bytes() },
		{ "idle_threads", totals->census.idle_threads },
		{ "idle_samples", totals->census.idle_ticks },
		{ "lost_at_first", totals->census.lost_at_first },
	};
	char last[64];

	say_verbatim("{");
	print_counters(counters, ARRAY_SIZE(counters));
	print_health(summary);
	if (summary->capture)
		print_capture_counters(summary->capture);
	snprintf(last, sizeof(last), "\"rate_achieved\": %.3f}\n", rate_achieved(summary));
	say_verbatim(knows_rate(summary) ? last : "\"rate_achieved\": null}\n");
}

void summary_print(const struct summary *summary)
{
	warn(summary);
	if (summary->options->goroutines && !summary->capture->drain->tasks.programs)
		say("warning: no goroutines: the target has no 64-bit Go program; check the process id, or add --follow");
	if (!summary->options->quiet) {
		print_totals(summary);
		shortfall_explain_losses(summary);
	}
	shortfall_count_unseen(summary);
	if (summary->capture && summary->options->check_stacks)
		print_checks(summary);
	if (!summary->options->quiet && summary->capture) {
		print_advice(summary);
		print_cost(summary);
	} else if (!summary->options->quiet) {
		repeat_doubts(summary->health);
	}
	if (summary->options->stats)
		print_stats(summary);
}
