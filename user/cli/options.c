// SPDX-License-Identifier: GPL-2.0
#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>

#include "base/memory.h"
#include "base/values.h"
#include "cli/say.h"
#include "cli/top.h"
#include "wtsample.h"

#define DEFAULT_FREQUENCY 100
#define DEFAULT_STACK_SIZE (256U << 10)
#define MIN_STACK_SIZE 256
#define MAX_BUFFER_SIZE (4ULL << 30)
/* A bare number is more likely a count of files or megabytes, and would delete them all. */
#define MIN_KEEP_SIZE (16U << 10)
#define MAX_KEEP_SIZE (1ULL << 50)

/* Options that have a letter use it as their code. */
enum {
	OPTION_CGROUP = 256,
	OPTION_KERNEL_THREADS,
	OPTION_USER,
	OPTION_ONCE,
	OPTION_GOROUTINES,
	OPTION_STACK_SIZE,
	OPTION_BUFFER_SIZE,
	OPTION_PER_THREAD,
	OPTION_LINES,
	OPTION_NO_INLINE,
	OPTION_NO_KERNEL,
	OPTION_NO_DEMANGLE,
	OPTION_FRAMES,
	OPTION_UNWINDER,
	OPTION_BLAME,
	OPTION_WAKERS,
	OPTION_FORMAT,
	OPTION_EVERY,
	OPTION_KEEP,
	OPTION_KEEP_SIZE,
	OPTION_NO_TITLES,
	OPTION_TOP,
	OPTION_LABEL,
	OPTION_STATS,
	OPTION_CHECK_STACKS,
	OPTION_FROM,
	OPTION_TO,
	OPTION_BASE,
	OPTION_TRIGGER,
	OPTION_HISTORY,
	OPTION_FILTER, /* plus an enum filter_kind */
	OPTION_LIMIT = OPTION_FILTER + FILTER_KINDS,
};

static const char short_options[] = "+:p:fai:F:d:o:qhV";

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "follow", no_argument, NULL, 'f' },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "all", no_argument, NULL, 'a' },
	{ "kernel-threads", no_argument, NULL, OPTION_KERNEL_THREADS },
	{ "user", required_argument, NULL, OPTION_USER },
	{ "input", required_argument, NULL, 'i' },
	{ "from", required_argument, NULL, OPTION_FROM },
	{ "to", required_argument, NULL, OPTION_TO },
	{ "frequency", required_argument, NULL, 'F' },
	{ "duration", required_argument, NULL, 'd' },
	{ "once", no_argument, NULL, OPTION_ONCE },
	{ "goroutines", no_argument, NULL, OPTION_GOROUTINES },
	{ "stack-size", required_argument, NULL, OPTION_STACK_SIZE },
	{ "buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE },
	{ "state", required_argument, NULL, OPTION_FILTER + FILTER_STATE },
	{ "thread", required_argument, NULL, OPTION_FILTER + FILTER_THREAD },
	{ "title", required_argument, NULL, OPTION_FILTER + FILTER_TITLE },
	{ "syscall", required_argument, NULL, OPTION_FILTER + FILTER_SYSCALL },
	{ "object", required_argument, NULL, OPTION_FILTER + FILTER_OBJECT },
	{ "match", required_argument, NULL, OPTION_FILTER + FILTER_MATCH },
	{ "exclude", required_argument, NULL, OPTION_FILTER + FILTER_EXCLUDE },
	{ "slower-than", required_argument, NULL, OPTION_FILTER + FILTER_SLOWER_THAN },
	{ "active", no_argument, NULL, OPTION_FILTER + FILTER_ACTIVE },
	{ "per-thread", no_argument, NULL, OPTION_PER_THREAD },
	{ "lines", no_argument, NULL, OPTION_LINES },
	{ "no-inline", no_argument, NULL, OPTION_NO_INLINE },
	{ "no-kernel", no_argument, NULL, OPTION_NO_KERNEL },
	{ "no-demangle", no_argument, NULL, OPTION_NO_DEMANGLE },
	{ "frames", required_argument, NULL, OPTION_FRAMES },
	{ "unwinder", required_argument, NULL, OPTION_UNWINDER },
	{ "blame", no_argument, NULL, OPTION_BLAME },
	{ "wakers", no_argument, NULL, OPTION_WAKERS },
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "every", required_argument, NULL, OPTION_EVERY },
	{ "base", required_argument, NULL, OPTION_BASE },
	{ "trigger", required_argument, NULL, OPTION_TRIGGER },
	{ "history", required_argument, NULL, OPTION_HISTORY },
	{ "keep", required_argument, NULL, OPTION_KEEP },
	{ "keep-size", required_argument, NULL, OPTION_KEEP_SIZE },
	{ "no-titles", no_argument, NULL, OPTION_NO_TITLES },
	{ "top", no_argument, NULL, OPTION_TOP },
	{ "label", required_argument, NULL, OPTION_LABEL },
	{ "stats", no_argument, NULL, OPTION_STATS },
	{ "check-stacks", no_argument, NULL, OPTION_CHECK_STACKS },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

struct parser {
	struct options *options;
	bool seen[OPTION_LIMIT];
	const struct format *format; /* a --format that no -o has taken yet */
};

static const char *name_of(int code)
{
	const struct option *option = long_options;

	while (option->name && option->val != code)
		option++;
	return option->name;
}

static int add_pid(struct options *options, const char *text, struct error *err)
{
	uint64_t pid;

	if (isalpha((unsigned char)text[0]))
		return error_set(err, "'%s' is not a process id; try --pid \"$(pidof %s)\"", text,
				 text);
	if (value_parse_number(text, 1, INT32_MAX, &pid, err))
		return -1;
	vec_for_each(known, &options->pids) {
		if (*known == (int32_t)pid)
			return 0;
	}
	if (options->pids.count == WTS_MAX_PIDS)
		return error_set(err, "more than %d processes; use --follow, --cgroup or --all",
				 WTS_MAX_PIDS);
	vec_push(&options->pids, (int32_t)pid);
	return 0;
}

/* Blanks separate too, as in the output of pidof and pgrep. */
static int add_pids(struct options *options, const char *list, struct error *err)
{
	static const char separators[] = ", \t\r\n";
	AUTO_FREE char *copy = xstrdup(list);
	char *rest, *item = strtok_r(copy, separators, &rest);

	if (!item)
		return error_set(err, "the list is empty; give one or more process ids");
	for (; item; item = strtok_r(NULL, separators, &rest)) {
		if (add_pid(options, item, err))
			return -1;
	}
	return 0;
}

static int parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *size,
		      struct error *err)
{
	if (value_parse_size(text, size, err))
		return -1;
	if (*size < min || *size > max)
		return error_set(err, "'%s' is out of range; give a size from %s to %s", text,
				 value_show_size(min).text, value_show_size(max).text);
	return 0;
}

static int parse_period(const char *text, uint64_t *ns, struct error *err)
{
	if (value_parse_time(text, ns, err))
		return -1;
	if (!*ns)
		return error_set(err, "'%s' is no time at all; give one such as 30s or 500ms",
				 text);
	return 0;
}

static int parse_name(const char *text, const char **name, struct error *err)
{
	if (*name)
		return error_set(err, "given twice; give it once");
	if (!text[0])
		return error_set(err, "the value is empty; give a name");
	*name = text;
	return 0;
}

static int parse_engine(const char *text, enum unwind_engine *engine, struct error *err)
{
	static const char *const names[] = {
		[UNWIND_LIBDW] = "libdw", [UNWIND_LIBUNWIND] = "libunwind"
	};
	int choice = value_choose(text, names, ARRAY_SIZE(names), "unwinder", err);

	if (choice < 0)
		return -1;
	*engine = choice;
	return 0;
}

static int parse_frames(const char *text, enum shown_frames *frames, struct error *err)
{
	static const char *const names[] = { "native", "script", "all" };
	int choice = value_choose(text, names, ARRAY_SIZE(names), "kind of frames", err);

	if (choice < 0)
		return -1;
	*frames = FRAMES_NATIVE + choice;
	return 0;
}

static int add_output(struct parser *parser, const char *text, struct error *err)
{
	struct output_request request = { .format = parser->format };

	if (parse_name(text, &request.path, err))
		return -1;
	vec_push(&parser->options->requests, request);
	parser->format = NULL;
	return 0;
}

static int set_format(struct parser *parser, const char *name, struct error *err)
{
	if (parser->format)
		return error_set(err, "two formats for one output; put each before its own -o");
	parser->format = format_by_name(name, err);
	return parser->format ? 0 : -1;
}

/* A later value for a key replaces an earlier one. */
static int add_label(struct options *options, const char *text, struct error *err)
{
	struct label label;

	if (label_parse(text, &label, err))
		return -1;
	vec_for_each(known, &options->labels) {
		if (!strcmp(known->key, label.key)) {
			label_free(known);
			*known = label;
			return 0;
		}
	}
	vec_push(&options->labels, label);
	return 0;
}

/* The message does not name the option. */
static int take_value(struct parser *parser, int code, const char *text, struct error *err)
{
	struct options *options = parser->options;
	uint64_t number = 0;
	int result;

	switch (code) {
	case 'p':
		return add_pids(options, text, err);
	case OPTION_CGROUP:
		return parse_name(text, &options->cgroup, err);
	case OPTION_USER:
		return parse_name(text, &options->user, err);
	case 'i':
		return options_add_path(&options->inputs, text, err);
	case OPTION_BASE:
		return options_add_path(&options->bases, text, err);
	case OPTION_FROM:
		return options_set_moment(&options->window.from, text, err);
	case OPTION_TO:
		return options_set_moment(&options->window.to, text, err);
	case OPTION_TRIGGER:
		return parse_period(text, &options->outputs.trigger_ns, err);
	case OPTION_HISTORY:
		return parse_period(text, &options->outputs.history_ns, err);
	case 'F':
		result = value_parse_number(text, 1, WTS_MAX_FREQUENCY, &number, err);
		options->frequency = number;
		return result;
	case 'd':
		return parse_period(text, &options->duration_ns, err);
	case OPTION_STACK_SIZE:
		result = parse_size(text, MIN_STACK_SIZE, WTS_MAX_STACK_SIZE, &number, err);
		options->stack_size = number;
		return result;
	case OPTION_BUFFER_SIZE:
		return parse_size(text, WTS_MIN_RING_SIZE, MAX_BUFFER_SIZE, &options->buffer_size,
				  err);
	case OPTION_FRAMES:
		return parse_frames(text, &options->outputs.view.frames, err);
	case OPTION_UNWINDER:
		return parse_engine(text, &options->engine, err);
	case 'o':
		return add_output(parser, text, err);
	case OPTION_FORMAT:
		return set_format(parser, text, err);
	case OPTION_EVERY:
		return parse_period(text, &options->outputs.every_ns, err);
	case OPTION_KEEP:
		return value_parse_number(text, 1, INT32_MAX, &options->outputs.keep, err);
	case OPTION_KEEP_SIZE:
		return parse_size(text, MIN_KEEP_SIZE, MAX_KEEP_SIZE, &options->outputs.keep_size,
				  err);
	case OPTION_LABEL:
		return add_label(options, text, err);
	default:
		return filter_add(&options->outputs.view.filter, code - OPTION_FILTER, text, err);
	}
}

static void take_switches(struct options *options, const bool *seen)
{
	struct view_options *view = &options->outputs.view;

	options->follow = seen['f'];
	options->all = seen['a'];
	options->kernel_threads = seen[OPTION_KERNEL_THREADS];
	options->outputs.once = seen[OPTION_ONCE];
	options->goroutines = seen[OPTION_GOROUTINES];
	options->outputs.no_titles = seen[OPTION_NO_TITLES];
	options->top = seen[OPTION_TOP];
	options->outputs.watched = options->top ? TOP_NEEDS : 0;
	options->quiet = seen['q'];
	options->stats = seen[OPTION_STATS];
	options->check_stacks = seen[OPTION_CHECK_STACKS];
	view->per_thread = seen[OPTION_PER_THREAD];
	view->lines = seen[OPTION_LINES];
	view->no_inline = seen[OPTION_NO_INLINE];
	view->no_kernel = seen[OPTION_NO_KERNEL];
	view->no_demangle = seen[OPTION_NO_DEMANGLE];
	options->wakers = seen[OPTION_WAKERS];
	view->blame = seen[OPTION_BLAME] || options->wakers;
}

static int refuse_option(int code, const char *word, struct error *err)
{
	if (code == ':')
		return error_set(err, "--%s needs a value; see wtread --help", name_of(optopt));
	if (optopt && name_of(optopt))
		return error_set(err, "--%s takes no value; see wtread --help", name_of(optopt));
	if (optopt)
		return error_set(err, "unknown option '-%c'; see wtread --help", optopt);
	return error_set(err, "unknown or ambiguous option '%s'; see wtread --help", word);
}

/* @word follows the option @code. */
static int refuse_argument(int code, const char *word, struct error *err)
{
	if (code == OPTION_FROM || code == OPTION_TO)
		return error_set(err,
				 "unexpected argument '%s'; put quotes around a time with blanks",
				 word);
	if (isdigit((unsigned char)word[0]))
		return error_set(err, "unexpected argument '%s'; for a process, use --pid %s", word,
				 word);
	return error_set(
		err,
		"unexpected argument '%s'; put -- before a command, -o before an output, or -i before a recording",
		word);
}

/* The options end at the first "--". Returns how many words come before it. */
static int split_command(struct options *options, int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--")) {
			options->command = i + 1 < argc ? &argv[i + 1] : NULL;
			return i;
		}
	}
	return argc;
}

static int take_words(struct parser *parser, int argc, char **argv, struct error *err)
{
	struct error cause;
	int code, last = 0;

	opterr = 0;
	optind = 0;
	while ((code = getopt_long(argc, argv, short_options, long_options, NULL)) != -1) {
		if (code == '?' || code == ':')
			return refuse_option(code, argv[optind - 1], err);
		if (code == 'h' || code == 'V') {
			parser->options->action = code == 'h' ? ACTION_HELP : ACTION_VERSION;
			return 0;
		}
		if (code == OPTION_FILTER + FILTER_ACTIVE && !parser->seen[code])
			filter_add(&parser->options->outputs.view.filter, FILTER_ACTIVE, "",
				   &cause);
		parser->seen[code] = true;
		if (optarg && take_value(parser, code, optarg, &cause))
			return error_set(err, "--%s: %s", name_of(code), cause.text);
		while ((code == 'i' || code == OPTION_BASE) && optind < argc &&
		       options_is_further_path(argv[optind]))
			take_value(parser, code, argv[optind++], &cause);
		last = code;
	}
	return optind < argc ? refuse_argument(last, argv[optind], err) : 0;
}

static int check_target(const struct options *options, struct error *err)
{
	int targets = !!options->pids.count + !!options->cgroup + options->all +
		      !!options->command + options->input;

	if (targets > 1)
		return error_set(
			err,
			"more than one target; give only one of --pid, --cgroup, --all, --input and -- COMMAND");
	if (!targets && !options->kernel_threads)
		return error_set(
			err,
			"nothing to profile; give --pid N, --cgroup PATH, --all, --input FILE or -- COMMAND (see wtread --help)");
	if (options->user && !options->command)
		return error_set(err, "--user says who runs a command; add -- COMMAND, or drop it");
	if ((options->outputs.keep || options->outputs.keep_size) && options->input)
		return error_set(err,
				 "--keep could delete the recording that --input reads; drop it");
	if (options->goroutines && !options->outputs.once)
		return error_set(err, "--goroutines lists them at a single tick; add --once");
	if (options->outputs.once && options->command)
		return error_set(
			err,
			"--once looks at what is already running; start the command, then use --pid");
	if (options->outputs.once && options->duration_ns && !options->input)
		return error_set(err, "--once takes a single tick; drop it or --duration");
	return 0;
}

static int check_replay(const bool *seen, struct error *err)
{
	static const int live_only[] = { 'f',
					 'F',
					 OPTION_KERNEL_THREADS,
					 OPTION_GOROUTINES,
					 OPTION_STACK_SIZE,
					 OPTION_BUFFER_SIZE,
					 OPTION_UNWINDER };

	for (size_t i = 0; i < ARRAY_SIZE(live_only); i++) {
		if (seen[live_only[i]])
			return error_set(
				err,
				"--%s applies to sampling, and --input is already sampled; drop it",
				name_of(live_only[i]));
	}
	return 0;
}

static int check_top(const struct options *options, struct error *err)
{
	if (options->input || options->outputs.once)
		return error_set(err, "--top watches a target as it runs; drop it or --%s",
				 options->input ? "input" : "once");
	if (options->command)
		return error_set(
			err,
			"--top and the command would share one terminal; start it elsewhere, then use --pid N --follow");
	vec_for_each(request, &options->requests)
		if (!output_request_path(request) || !strcmp(request->path, "/dev/stdout"))
			return error_set(err,
					 "--top needs standard output for itself; add -o FILE");
	return 0;
}

/* With --input, a cgroup is no target but a filter. */
static int finish_filters(struct parser *parser, struct error *err)
{
	struct options *options = parser->options;
	const char *cgroup = options->cgroup;
	struct error cause;

	if (options->outputs.no_titles && parser->seen[OPTION_FILTER + FILTER_TITLE])
		return error_set(err, "--title needs the titles; drop it or --no-titles");
	if (!cgroup || !options->inputs.count)
		return 0;
	options->cgroup = NULL;
	if (filter_add(&options->outputs.view.filter, FILTER_CGROUP, cgroup, &cause))
		return error_set(err, "--cgroup: %s", cause.text);
	return 0;
}

/* A --format that no -o follows is for the only output. */
static int finish_outputs(struct parser *parser, struct error *err)
{
	struct options *options = parser->options;

	if (parser->format) {
		if (!options->requests.count)
			vec_extend(&options->requests, 1);
		if (options->requests.count > 1 || options->requests.items[0].format)
			return error_set(
				err,
				"--format %s is for no output in particular; put it before its -o",
				parser->format->name);
		options->requests.items[0].format = parser->format;
	}
	if (options->top && check_top(options, err))
		return -1;
	options->outputs.say = say;
	options->outputs.requests = options->requests.items;
	options->outputs.request_count = options->requests.count;
	return outputs_validate(&options->outputs, err);
}

int options_parse(struct options *options, int argc, char **argv, struct error *err)
{
	struct parser parser = { .options = options };

	*options = (struct options){ .frequency = DEFAULT_FREQUENCY,
				     .stack_size = DEFAULT_STACK_SIZE };
	if (take_words(&parser, split_command(options, argc, argv), argv, err))
		return -1;
	if (options->action != ACTION_PROFILE)
		return 0;
	take_switches(options, parser.seen);
	if (finish_filters(&parser, err))
		return -1;
	if (options_finish_time(options, err) || check_target(options, err) ||
	    (options->input && check_replay(parser.seen, err)))
		return -1;
	return finish_outputs(&parser, err);
}

void options_free(struct options *options)
{
	vec_for_each(label, &options->labels)
		label_free(label);
	vec_free(&options->labels);
	vec_free(&options->requests);
	vec_free(&options->pids);
	vec_free(&options->inputs);
	vec_free(&options->bases);
	filter_destroy(options->outputs.view.filter);
}
