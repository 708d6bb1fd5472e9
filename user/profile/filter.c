// SPDX-License-Identifier: GPL-2.0
#include "profile/filter.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/syscalls.h"
#include "base/text.h"
#include "base/values.h"
#include "base/vec.h"
#include "profile/place.h"
#include "profile/selectors.h"

#define BIT(n) (1u << (n))

typedef VEC(char *) word_list;

struct filter {
	unsigned int states;
	word_list threads, titles, cgroups, syscalls, objects;
	VEC(uint32_t) pids;
	VEC(regex_t *) expressions[2]; /* FILTER_MATCH, FILTER_EXCLUDE */
	uint64_t shortest_wait_ns;
	char *text;
	unsigned int kinds; /* that were given */
};

static int add_state(struct filter *filter, const char *word, struct error *err)
{
	static const unsigned int included[STATE_COUNT] = {
		[STATE_RUNNABLE] = BIT(STATE_THROTTLED),
		[STATE_UNINTERRUPTIBLE] = BIT(STATE_IOWAIT),
		[STATE_STOPPED] = BIT(STATE_FROZEN),
	};
	const char *names[STATE_COUNT];
	unsigned int states[STATE_COUNT], off_cpu = 0;
	int chosen;

	for (int state = 0; state < STATE_COUNT; state++) {
		names[state] = state_name(state);
		states[state] = BIT(state) | included[state];
		off_cpu |= thread_states[state].waits ? BIT(state) : 0;
	}
	names[STATE_LOST] = "off-cpu";
	states[STATE_LOST] = off_cpu;
	chosen = value_same_word(word, "on-cpu") ?
			 STATE_RUNNING :
			 value_choose(word, names, ARRAY_SIZE(names), "state", err);
	if (chosen < 0)
		return -1;
	filter->states |= states[chosen];
	return 0;
}

static int add_thread(struct filter *filter, const char *glob, struct error *err)
{
	(void)err;
	vec_push(&filter->threads, xstrdup(glob));
	return 0;
}

static int add_object(struct filter *filter, const char *pattern, struct error *err)
{
	(void)err;
	vec_push(&filter->objects, xstrdup(pattern));
	return 0;
}

/* Not a list: both can hold commas. Blanks and a line end around it are no part of it. */
static int add_text(word_list *list, const char *text, struct error *err)
{
	size_t length;

	text += strspn(text, " \t\r\n");
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		length--;
	if (!length)
		return error_set(err, "the value is empty; give one that a report lists");
	vec_push(list, xstrndup(text, length));
	return 0;
}

static int add_pid(struct filter *filter, const char *word, struct error *err)
{
	uint64_t pid;

	if (value_parse_number(word, 1, INT32_MAX, &pid, err) < 0)
		return -1;
	vec_push(&filter->pids, pid);
	return 0;
}

/* Whether either name contains the other, or a single typing error turns @a into @b. */
static bool resembles(const char *a, const char *b)
{
	if (strlen(a) > 2 && strlen(b) > 2 && (strstr(a, b) || strstr(b, a)))
		return true;
	while (*a && *a == *b)
		a++, b++;
	if (!*a || !*b)
		return strlen(a) + strlen(b) <= 1;
	return strcmp(a + 1, b + 1) == 0 || strcmp(a + 1, b) == 0 || strcmp(a, b + 1) == 0 ||
	       (a[0] == b[1] && a[1] == b[0] && strcmp(a + 2, b + 2) == 0);
}

static int refuse_syscall(char *word, struct error *err)
{
	static const char common[] =
		"read, write, futex, epoll_wait, poll, ppoll, select, pselect6, clock_nanosleep, fsync, fdatasync, accept4, connect, recvfrom, sendto, wait4";
	char similar[200] = "";
	size_t position = 0, used = 0;
	const char *name;

	while ((name = syscall_next(&position)))
		if (resembles(word, name) && used + strlen(name) + 3 < sizeof(similar))
			used += sprintf(similar + used, "%s%s", used ? ", " : "", name);
	text_clean_in_place(word);
	return error_set(
		err,
		"unknown system call '%.100s'; %s%s%svalid ones are those of syscalls(2), such as %s",
		word, used ? "did you mean " : "", similar, used ? "? The " : "the ", common);
}

static int add_syscall(struct filter *filter, const char *word, struct error *err)
{
	AUTO_FREE char *lower = xstrdup(word);
	char *bare = lower;
	struct syscall_text spare;
	size_t position = 0;
	const char *name;
	uint64_t number;

	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (strncmp(bare, "sys_", 4) == 0)
		bare += 4;
	if (syscall_exists(bare))
		name = bare;
	else if (value_parse_number(bare, 0, INT32_MAX, &number, err) == 0)
		name = syscall_name((long)number, false, &spare);
	else
		do
			name = syscall_next(&position);
		while (name && !value_same_word(name, bare));
	if (!name)
		return refuse_syscall(bare, err);
	vec_push(&filter->syscalls, xstrdup(name));
	return 0;
}

static int add_list(struct filter *filter, const char *list,
		    int (*add)(struct filter *, const char *, struct error *), struct error *err)
{
	char *item = value_next_item(&list);

	if (!item)
		return error_set(err, "the list is empty; give one value, or several with commas");
	for (; item; item = value_next_item(&list)) {
		int result = add(filter, item, err);

		free(item);
		if (result < 0)
			return -1;
	}
	return 0;
}

static int add_expression(struct filter *filter, enum filter_kind kind, const char *pattern,
			  struct error *err)
{
	AUTO_FREE char *clean = text_clean(pattern);
	char reason[128];
	regex_t *regex;
	int code;

	if (!*pattern)
		return error_set(err, "the expression is empty; give part of a function's name");
	regex = xmalloc(sizeof(*regex));
	code = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
	if (code == 0) {
		vec_push(&filter->expressions[kind - FILTER_MATCH], regex);
		return 0;
	}
	regerror(code, regex, reason, sizeof(reason));
	free(regex);
	return error_set(
		err,
		"'%.100s' is not a regular expression (%s); write .* for any text, and \\ before punctuation",
		clean, reason);
}

static int add_shortest_wait(struct filter *filter, const char *value, struct error *err)
{
	uint64_t ns;

	if (value_parse_time(value, &ns, err) < 0)
		return -1;
	/* Even 0 asks for waits alone. */
	ns = ns ? ns : 1;
	if (!filter->shortest_wait_ns || ns < filter->shortest_wait_ns)
		filter->shortest_wait_ns = ns;
	return 0;
}

static int add_value(struct filter *filter, enum filter_kind kind, const char *value,
		     struct error *err)
{
	switch (kind) {
	case FILTER_STATE:
		return add_list(filter, value, add_state, err);
	case FILTER_THREAD:
		/* A name may itself hold commas or end in a blank. */
		add_thread(filter, value, err);
		return add_list(filter, value, add_thread, err);
	case FILTER_SYSCALL:
		return add_list(filter, value, add_syscall, err);
	case FILTER_OBJECT:
		add_object(filter, value, err); /* a path may itself hold commas */
		return add_list(filter, value, add_object, err);
	case FILTER_PID:
		return add_list(filter, value, add_pid, err);
	case FILTER_TITLE:
		return add_text(&filter->titles, value, err);
	case FILTER_CGROUP:
		return add_text(&filter->cgroups, value, err);
	case FILTER_ACTIVE:
		return 0;
	case FILTER_SLOWER_THAN:
		return add_shortest_wait(filter, value, err);
	default:
		return add_expression(filter, kind, value, err);
	}
}

static void append_option(char **text, enum filter_kind kind, const char *value)
{
	static const char *const options[FILTER_KINDS] = {
		"state",       "thread", "syscall", "object", "match",	"exclude",
		"slower-than", "pid",	 "active",  "title",  "cgroup",
	};
	char *old = *text;

	*text = xasprintf("%s%s--%s%s%s", old ? old : "", old ? " " : "", options[kind],
			  *value ? " " : "", value);
	text_clean_in_place(*text);
	free(old);
}

int filter_add(struct filter **filter, enum filter_kind kind, const char *value, struct error *err)
{
	if (!*filter)
		*filter = xcalloc(1, sizeof(**filter));
	if (add_value(*filter, kind, value, err) < 0)
		return -1;
	append_option(&(*filter)->text, kind, value);
	(*filter)->kinds |= BIT(kind);
	return 0;
}

static void free_words(word_list *list)
{
	vec_for_each(word, list)
		free(*word);
	vec_free(list);
}

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	free_words(&filter->threads);
	free_words(&filter->titles);
	free_words(&filter->cgroups);
	free_words(&filter->syscalls);
	vec_free(&filter->pids);
	free_words(&filter->objects);
	for (size_t i = 0; i < ARRAY_SIZE(filter->expressions); i++) {
		vec_for_each(regex, &filter->expressions[i]) {
			regfree(*regex);
			free(*regex);
		}
		vec_free(&filter->expressions[i]);
	}
	free(filter->text);
	free(filter);
}

bool filter_has(const struct filter *filter, enum filter_kind kind)
{
	return filter && (filter->kinds & BIT(kind));
}

bool filter_keeps_state(const struct filter *filter, enum thread_state state)
{
	return !filter_has(filter, FILTER_STATE) || (filter->states & BIT(state));
}

bool filter_keeps_thread(const struct filter *filter, const char *name, uint32_t pid, uint32_t tid)
{
	if (!filter_has(filter, FILTER_THREAD))
		return true;
	vec_for_each(value, &filter->threads)
		if (selects_thread(*value, name, pid, tid))
			return true;
	return false;
}

static bool any_selects(const word_list *values, bool (*selects)(const char *, const char *),
			const char *text)
{
	vec_for_each(value, values)
		if (selects(*value, text))
			return true;
	return !values->count;
}

bool filter_keeps_title(const struct filter *filter, const char *title)
{
	return !filter || any_selects(&filter->titles, selects_title, title);
}

bool filter_keeps_cgroup(const struct filter *filter, const char *cgroup)
{
	return !filter || any_selects(&filter->cgroups, selects_cgroup, cgroup);
}

bool filter_keeps_process(const struct filter *filter, uint32_t pid)
{
	if (!filter_has(filter, FILTER_PID))
		return true;
	vec_for_each(wanted, &filter->pids)
		if (*wanted == pid)
			return true;
	return false;
}

bool filter_keeps_syscall(const struct filter *filter, const char *name)
{
	if (!filter_has(filter, FILTER_SYSCALL))
		return true;
	vec_for_each(wanted, &filter->syscalls)
		if (strcmp(*wanted, name) == 0)
			return true;
	return false;
}

bool filter_keeps_object(const struct filter *filter, const char *object, const char *syscall)
{
	if (!filter_has(filter, FILTER_OBJECT))
		return true;
	vec_for_each(pattern, &filter->objects)
		if (place_matches(*pattern, object, syscall))
			return true;
	return false;
}

bool filter_finds(const struct filter *filter, enum filter_kind kind, const char *name)
{
	if (!filter)
		return false;
	vec_for_each(regex, &filter->expressions[kind - FILTER_MATCH])
		if (regexec(*regex, name, 0, NULL, 0) == 0)
			return true;
	return false;
}

uint64_t filter_shortest_wait_ns(const struct filter *filter)
{
	return filter ? filter->shortest_wait_ns : 0;
}

const char *filter_text(const struct filter *filter)
{
	return filter && filter->text ? filter->text : "";
}
