/* SPDX-License-Identifier: GPL-2.0 */
/* The command line, parsed and checked without touching any file. */
#ifndef WT_CLI_OPTIONS_H
#define WT_CLI_OPTIONS_H

#include "base/error.h"
#include "base/vec.h"
#include "output/outputs.h"
#include "pipeline/window.h"
#include "unwind/unwind.h"

enum action {
	ACTION_PROFILE,
	ACTION_HELP,
	ACTION_VERSION,
};

typedef VEC(const char *) path_list;

/* Strings point into argv. */
struct options {
	enum action action;

	VEC(int32_t) pids; /* each once */
	const char *cgroup;
	char **command; /* ends with NULL; set even if parsing fails */
	const char *user;
	bool input; /* whether there are .inputs */
	bool follow;
	bool all;
	bool kernel_threads;

	path_list inputs, bases;
	struct window_request window;

	uint32_t frequency;
	uint32_t stack_size;
	uint64_t buffer_size; /* 0 to choose one */
	uint64_t duration_ns; /* 0 for no limit */
	enum unwind_engine engine;

	struct outputs_options outputs; /* its requests are the ones below */
	VEC(struct output_request) requests;
	VEC(struct label) labels;
	bool top;
	bool quiet;
	bool stats;
	bool wakers;
	bool goroutines;
	bool check_stacks;
};

/* What --help prints. */
extern const char help_text[];

/* A failure is bad usage. Call options_free() either way. */
int options_parse(struct options *options, int argc, char **argv, struct error *err);
void options_free(struct options *options);

/* The rest is options_time.c, for the parser. */

/* In these two, the message does not name the option. */
int options_add_path(path_list *paths, const char *text, struct error *err);
int options_set_moment(struct moment_spec *moment, const char *text, struct error *err);

/*
 * Whether @word, which follows a value of -i or --base, is one more: the shell has expanded *.wt.
 */
bool options_is_further_path(const char *word);

/* Once all options are in: checks that these go together, and fills in what follows from them. */
int options_finish_time(struct options *options, struct error *err);

#endif
