// SPDX-License-Identifier: GPL-2.0
/*
 * The Profile message of pprof's profile.proto; the caller compresses it. Protocol buffers allow
 * fields in any order, so each location, function and mapping is written when it is first needed.
 */
#include <math.h>

#include "base/intern.h"
#include "base/memory.h"
#include "formats/format.h"
#include "formats/modules.h"
#include "formats/prose.h"
#include "profile/change.h"

/* Field numbers. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum {
	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2
};
enum {
	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_STR = 2,
	LABEL_NUM = 3
};
enum {
	MAPPING_ID = 1,
	MAPPING_FILENAME = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILENAMES = 8,
	MAPPING_HAS_LINE_NUMBERS = 9,
	MAPPING_HAS_INLINE_FRAMES = 10,
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION_ID = 1,
	LINE_LINE = 2
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILENAME = 4
};

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

typedef VEC(uint8_t) message;

struct pprof_line {
	uint32_t function;
	uint32_t line;
};

struct pprof {
	const struct view *view;
	FILE *out;
	message pending; /* fields of the Profile that are not written yet */
	/* An id in the file is the id in these tables plus 1, except for strings. */
	struct intern strings, mappings, functions, locations;
	VEC(struct pprof_line) lines; /* of the location being built */
	struct pprof_line *frame_lines; /* by view frame; function 0 until it is first used */
	uint32_t *frame_mappings;
};

static void put_varint(message *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vec_push(to, (uint8_t)(value | 0x80));
	vec_push(to, (uint8_t)value);
}

static void put_number(message *to, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	put_varint(to, field << 3 | WIRE_VARINT);
	put_varint(to, value);
}

static void put_bytes(message *to, unsigned int field, const void *data, size_t size)
{
	put_varint(to, field << 3 | WIRE_BYTES);
	put_varint(to, size);
	vec_append(to, data, size);
}

/* Frees @inner. */
static void put_message(message *to, unsigned int field, message *inner)
{
	put_bytes(to, field, inner->items, inner->count);
	vec_free(inner);
}

static void put_string(struct pprof *pprof, message *to, unsigned int field, const char *text)
{
	put_number(to, field, intern_string(&pprof->strings, text));
}

static void pprof_flush(struct pprof *pprof)
{
	fwrite(pprof->pending.items, 1, pprof->pending.count, pprof->out);
	pprof->pending.count = 0;
}

/* The has_ flags tell consumers that the names are final, so that they look for no binaries. */
static uint32_t pprof_mapping(struct pprof *pprof, const char *file, const char *build_id)
{
	uint32_t key[] = { intern_string(&pprof->strings, file),
			   intern_string(&pprof->strings, build_id) };
	message mapping = {};
	bool added;
	uint32_t id = intern_add(&pprof->mappings, key, sizeof(key), &added) + 1;

	if (!added)
		return id;
	put_number(&mapping, MAPPING_ID, id);
	put_number(&mapping, MAPPING_FILENAME, key[0]);
	put_number(&mapping, MAPPING_BUILD_ID, key[1]);
	put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	put_number(&mapping, MAPPING_HAS_FILENAMES, true);
	put_number(&mapping, MAPPING_HAS_LINE_NUMBERS, true);
	put_number(&mapping, MAPPING_HAS_INLINE_FRAMES, true);
	put_message(&pprof->pending, PROFILE_MAPPING, &mapping);
	return id;
}

static uint32_t pprof_frame_mapping(struct pprof *pprof, const struct view_frame *frame)
{
	return pprof_mapping(pprof, module_of_frame(frame), frame->build_id);
}

/* With no system_name, pprof takes the name as it is and does not demangle it again. */
static uint32_t pprof_function(struct pprof *pprof, const char *name, const char *file)
{
	uint32_t key[] = { intern_string(&pprof->strings, name),
			   intern_string(&pprof->strings, file) };
	message function = {};
	bool added;
	uint32_t id = intern_add(&pprof->functions, key, sizeof(key), &added) + 1;

	if (!added)
		return id;
	put_number(&function, FUNCTION_ID, id);
	put_number(&function, FUNCTION_NAME, key[0]);
	put_number(&function, FUNCTION_FILENAME, key[1]);
	put_message(&pprof->pending, PROFILE_FUNCTION, &function);
	return id;
}

/* The location of the lines gathered so far, innermost first, which it uses up. */
static uint32_t pprof_location(struct pprof *pprof, uint32_t mapping)
{
	size_t count = pprof->lines.count;
	message location = {};
	bool added;
	uint32_t id;

	/* The mapping is the last part of the key. */
	vec_push(&pprof->lines, (struct pprof_line){ .line = mapping });
	id = intern_add(&pprof->locations, pprof->lines.items,
			pprof->lines.count * sizeof(struct pprof_line), &added);
	pprof->lines.count = 0;
	if (!added)
		return id + 1;

	put_number(&location, LOCATION_ID, id + 1);
	put_number(&location, LOCATION_MAPPING_ID, mapping);
	for (size_t i = 0; i < count; i++) {
		message line = {};

		put_number(&line, LINE_FUNCTION_ID, pprof->lines.items[i].function);
		put_number(&line, LINE_LINE, pprof->lines.items[i].line);
		put_message(&location, LOCATION_LINE, &line);
	}
	put_message(&pprof->pending, PROFILE_LOCATION, &location);
	return id + 1;
}

/* A location for something that is not code. */
static uint32_t pprof_remark(struct pprof *pprof, const char *text)
{
	vec_push(&pprof->lines, (struct pprof_line){ .function = pprof_function(pprof, text, "") });
	return pprof_location(pprof, pprof_mapping(pprof, REMARK_MODULE, ""));
}

static void pprof_gather_line(struct pprof *pprof, uint32_t id)
{
	const struct view_frame *frame = &pprof->view->frames[id];
	struct pprof_line *line = &pprof->frame_lines[id];

	if (!line->function) {
		line->function = pprof_function(pprof, frame->name, frame->file);
		line->line = frame->line;
		pprof->frame_mappings[id] = pprof_frame_mapping(pprof, frame);
	}
	vec_push(&pprof->lines, *line);
}

/*
 * The state is a label, and so is a doubt about the innermost frame. As that frame themselves, they
 * would take every function's own time.
 */
static uint32_t pprof_stack_depth(const struct view *view, const struct view_stack *stack)
{
	uint32_t depth = stack->depth;

	for (uint32_t i = 0; i < depth; i++) {
		if (view->frames[stack->frames[i]].kind != VIEW_FRAME_STATE)
			continue;
		if (i + 1 < depth)
			return depth;
		depth--;
	}
	return depth - (depth && view_frame_is_doubt(&view->frames[stack->frames[depth - 1]]));
}

static bool pprof_is_uncertain(const struct view *view, const struct view_stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		if (view_frame_is_doubt(&view->frames[stack->frames[i]]))
			return true;
	}
	return false;
}

/* Innermost first. A function and those inlined into it make one location. */
static void pprof_put_locations(struct pprof *pprof, message *to, const struct view_sample *sample)
{
	const struct view *view = pprof->view;
	const struct view_stack *stack = &view->stacks[sample->stack];
	message ids = {};

	for (uint32_t i = pprof_stack_depth(view, stack); i--;) {
		uint32_t frame = stack->frames[i];

		pprof_gather_line(pprof, frame);
		if (!i || !view->frames[frame].inlined)
			put_varint(&ids, pprof_location(pprof, pprof->frame_mappings[frame]));
	}
	if (!ids.count)
		put_varint(&ids, pprof_remark(pprof, NO_FRAMES_NAME));
	if (view->options->per_thread)
		put_varint(&ids, pprof_remark(pprof, view->threads[sample->thread].label));
	put_message(to, SAMPLE_LOCATION_ID, &ids);
}

static void pprof_put_label(struct pprof *pprof, message *to, const char *key, const char *text,
			    uint64_t number)
{
	message label = {};

	if (!*text && !number)
		return;
	put_string(pprof, &label, LABEL_KEY, key);
	put_string(pprof, &label, LABEL_STR, text);
	put_number(&label, LABEL_NUM, number);
	put_message(to, SAMPLE_LABEL, &label);
}

/* One of our own labels, which gives way to a --label with the same key. */
static void pprof_put_own_label(struct pprof *pprof, message *to, const char *key, const char *text,
				uint64_t number)
{
	const struct session *session = pprof->view->session;

	for (size_t i = 0; i < session->label_count; i++) {
		if (!strcmp(session->labels[i].key, key))
			return;
	}
	pprof_put_label(pprof, to, key, text, number);
}

/* The host and --label go on every sample, since nothing else of a file survives a merge. */
static void pprof_put_labels(struct pprof *pprof, message *to, const struct view_sample *sample)
{
	const struct view_thread *thread = &pprof->view->threads[sample->thread];
	const struct view_stack *stack = &pprof->view->stacks[sample->stack];
	const struct session *session = pprof->view->session;

	pprof_put_own_label(pprof, to, "state", state_name(stack->state), 0);
	pprof_put_own_label(pprof, to, "syscall", stack->syscall, 0);
	pprof_put_own_label(pprof, to, "thread", thread->name, 0);
	pprof_put_own_label(pprof, to, "pid", "", thread->pid);
	pprof_put_own_label(pprof, to, "tid", "", thread->tid);
	/* No title: these files are merged and uploaded, and a title can hold a secret. */
	pprof_put_own_label(pprof, to, "cgroup", thread->cgroup, 0);
	pprof_put_own_label(pprof, to, "uncertain",
			    pprof_is_uncertain(pprof->view, stack) ? "true" : "", 0);
	pprof_put_own_label(pprof, to, "host", session->host, 0);
	for (size_t i = 0; i < session->label_count; i++)
		pprof_put_label(pprof, to, session->labels[i].key, session->labels[i].value, 0);
}

/* Negative values are the base's. pprof gives shares of the samples with this label, if any. */
static void pprof_put_sample(struct pprof *pprof, const struct view_sample *sample, uint64_t ticks,
			     uint64_t ns, bool is_base)
{
	message body = {}, values = {};

	pprof_put_locations(pprof, &body, sample);
	put_varint(&values, is_base ? -ticks : ticks);
	put_varint(&values, is_base ? -ns : ns);
	put_message(&body, SAMPLE_VALUE, &values);
	pprof_put_labels(pprof, &body, sample);
	if (is_base)
		pprof_put_label(pprof, &body, "pprof::base", "true", 0);
	put_message(&pprof->pending, PROFILE_SAMPLE, &body);
}

static void pprof_put_type(struct pprof *pprof, unsigned int field, const char *type,
			   const char *unit)
{
	message value_type = {};

	put_string(pprof, &value_type, VALUE_TYPE_TYPE, type);
	put_string(pprof, &value_type, VALUE_TYPE_UNIT, unit);
	put_message(&pprof->pending, field, &value_type);
}

static void pprof_put_header(struct pprof *pprof)
{
	const struct view *view = pprof->view;
	message *to = &pprof->pending;

	pprof_put_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
	pprof_put_type(pprof, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
	pprof_put_type(pprof, PROFILE_PERIOD_TYPE, "wall", "nanoseconds");
	put_string(pprof, to, PROFILE_DEFAULT_SAMPLE_TYPE, "wall");
	put_number(to, PROFILE_PERIOD, view->period_ns);
	put_number(to, PROFILE_TIME_NANOS, view->start_ns);
	put_number(to, PROFILE_DURATION_NANOS, view->duration_ns);
	put_string(pprof, to, PROFILE_COMMENT, view->session->command);
	put_string(pprof, to, PROFILE_COMMENT, view->filter);
	if (view->gap_ticks)
		put_string(pprof, to, PROFILE_COMMENT, prose_rate(view).text);
}

/* Consumers name a profile after its first mapping, so that should be a program. */
static void pprof_put_main_mapping(struct pprof *pprof)
{
	for (size_t i = 0; i < pprof->view->frame_count; i++) {
		const struct view_frame *frame = &pprof->view->frames[i];

		if (frame->kind == VIEW_FRAME_USER && frame->module[0] == '/' &&
		    !strstr(frame->module, ".so")) {
			pprof_frame_mapping(pprof, frame);
			return;
		}
	}
}

/* @before is NULL, or has the base's ticks by sample. Those are rounded so that their sum holds. */
static void pprof_put_samples(struct pprof *pprof, const double *before)
{
	const struct view *view = pprof->view;
	double sum = 0, period = 1e9 / view->session->frequency;

	for (size_t i = 0; i < view->sample_count && !ferror(pprof->out); i++) {
		const struct view_sample *sample = &view->samples[i];

		if (sample->ticks)
			pprof_put_sample(pprof, sample, sample->ticks,
					 session_ticks_to_ns(view->session, sample->ticks), false);
		if (before && before[i] > 0) {
			pprof_put_sample(pprof, sample, llround(sum + before[i]) - llround(sum),
					 llround(before[i] * period), true);
			sum += before[i];
		}
		pprof_flush(pprof);
	}
}

static void pprof_write_profile(const struct view *view, const double *before, FILE *out)
{
	AUTO_FREE struct pprof_line *lines = xcalloc(view->frame_count, sizeof(*lines));
	AUTO_FREE uint32_t *mappings = xcalloc(view->frame_count, sizeof(*mappings));
	struct pprof pprof = {
		.view = view,
		.out = out,
		.frame_lines = lines,
		.frame_mappings = mappings,
	};

	intern_string(&pprof.strings, ""); /* the format wants it first */
	pprof_put_header(&pprof);
	pprof_put_main_mapping(&pprof);
	pprof_put_samples(&pprof, before);
	vec_for_each(string, &pprof.strings.items)
		put_bytes(&pprof.pending, PROFILE_STRING_TABLE, string->data, string->size);
	pprof_flush(&pprof);

	vec_free(&pprof.pending);
	vec_free(&pprof.lines);
	intern_free(&pprof.strings);
	intern_free(&pprof.mappings);
	intern_free(&pprof.functions);
	intern_free(&pprof.locations);
}

void pprof_write(const struct view *view, FILE *out)
{
	pprof_write_profile(view, NULL, out);
}

void pprof_write_change(const struct view *view, FILE *out)
{
	struct change change;

	change_init(&change, view, false);
	pprof_write_profile(&change.view, change.before.items, out);
	change_deinit(&change);
}
