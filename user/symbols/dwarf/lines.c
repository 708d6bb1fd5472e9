// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf/lines.h"

#include <dwarf.h>
#include <limits.h>

#include "base/memory.h"

#define MAX_PATHS (1U << 20)
#define PATH_COST 16
#define ROW_COST 3

struct path {
	struct attribute name;
	uint64_t directory;
	char *joined;
};

typedef VEC(struct path) path_list;

struct lines {
	struct unit *unit;
	path_list directories;
	path_list files;
	VEC(struct line_row) rows;
	struct ranges sequences; /* value: first row << 32 | one past the last row */
};

struct program {
	struct encoding encoding;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	const uint8_t *operand_counts;

	struct line_row row;
	size_t sequence_start;
};

static bool add_path(struct lines *lines, path_list *paths, struct path path)
{
	if (paths->count == MAX_PATHS || !dwarf_spend(lines->unit->file, PATH_COST))
		return false;
	dwarf_keep(lines->unit->file, sizeof(path));
	vec_push(paths, path);
	return true;
}

/* Before version 5, number 0 is implied. */
static void parse_paths_4(struct lines *lines, struct cursor *in, path_list *paths)
{
	struct path path = {};

	while (add_path(lines, paths, path)) {
		path.name = (struct attribute){ .form = DW_FORM_string, .text = cursor_string(in) };
		if (!path.name.text || !*path.name.text)
			return;
		if (paths == &lines->files) {
			path.directory = cursor_uleb(in);
			cursor_uleb(in); /* time */
			cursor_uleb(in); /* size */
		}
	}
	cursor_fail(in);
}

static void parse_paths_5(struct lines *lines, const struct encoding *encoding, struct cursor *in,
			  path_list *paths)
{
	uint8_t columns = cursor_u8(in);
	struct cursor formats = *in;

	for (int i = 0; i < 2 * columns; i++)
		cursor_uleb(in);
	for (uint64_t count = cursor_uleb(in); count && !in->failed; count--) {
		struct cursor format = formats;
		struct path path = {};

		for (int i = 0; i < columns; i++) {
			uint64_t content = cursor_uleb(&format);
			struct attribute value = attribute_read(encoding, cursor_uleb(&format), in);

			if (content == DW_LNCT_path)
				path.name = value;
			else if (content == DW_LNCT_directory_index)
				path.directory = value.number;
		}
		if (!dwarf_spend(lines->unit->file, columns) || !add_path(lines, paths, path))
			cursor_fail(in);
	}
}

/* Leaves @in at the first opcode. */
static bool parse_header(struct lines *lines, struct program *program, struct cursor *in)
{
	uint16_t version = cursor_u16(in);
	struct cursor header;
	uint64_t size;

	program->encoding.version = version;
	if (version >= 5)
		cursor_take(in, 2); /* the sizes of addresses and of segments */
	size = cursor_unsigned(in, program->encoding.offset_size);
	header = cursor_over(cursor_take(in, size), size);
	if (in->failed || version < 2 || version > 5)
		return false;
	program->instruction_size = cursor_u8(&header);
	cursor_take(&header, version >= 4 ? 2 : 1); /* operations per instruction, is_stmt */
	program->line_base = (int8_t)cursor_u8(&header);
	program->line_range = cursor_u8(&header);
	program->opcode_base = cursor_u8(&header);
	program->operand_counts = cursor_take(&header, program->opcode_base - 1ULL);
	if (version >= 5) {
		parse_paths_5(lines, &program->encoding, &header, &lines->directories);
		parse_paths_5(lines, &program->encoding, &header, &lines->files);
	} else {
		parse_paths_4(lines, &header, &lines->directories);
		parse_paths_4(lines, &header, &lines->files);
	}
	return !header.failed && program->line_range;
}

static void add_row(struct lines *lines, const struct program *program)
{
	/* Of several rows at one address, the last describes the instruction. */
	if (lines->rows.count > program->sequence_start &&
	    lines->rows.items[lines->rows.count - 1].address == program->row.address)
		lines->rows.count--;
	dwarf_spend(lines->unit->file, ROW_COST);
	vec_push(&lines->rows, program->row);
}

static void start_sequence(struct lines *lines, struct program *program)
{
	program->sequence_start = lines->rows.count;
	program->row = (struct line_row){ .file = 1, .line = 1 };
}

static void end_sequence(struct lines *lines, struct program *program)
{
	uint64_t first = program->sequence_start;

	if (first < lines->rows.count &&
	    lines->rows.items[first].address >= lines->unit->file->code_start)
		ranges_add(&lines->sequences, lines->rows.items[first].address,
			   program->row.address, first << 32 | lines->rows.count);
	else
		lines->rows.count = first;
	start_sequence(lines, program);
}

static void run_extended(struct lines *lines, struct program *program, struct cursor *in)
{
	uint64_t size = cursor_uleb(in);
	const void *bytes = cursor_take(in, size);
	struct cursor operation = cursor_over(bytes, bytes ? size : 0);
	uint8_t opcode = cursor_u8(&operation);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(lines, program);
	else if (opcode == DW_LNE_set_address && operation.left <= 8)
		program->row.address = cursor_unsigned(&operation, operation.left);
}

static void advance(struct program *program, uint64_t instructions)
{
	program->row.address += instructions * program->instruction_size;
}

static void run_opcode(struct lines *lines, struct program *program, struct cursor *in)
{
	uint8_t opcode = cursor_u8(in);

	if (opcode >= program->opcode_base) {
		opcode -= program->opcode_base;
		advance(program, opcode / program->line_range);
		program->row.line += program->line_base + opcode % program->line_range;
		add_row(lines, program);
		return;
	}
	switch (opcode) {
	case 0:
		run_extended(lines, program, in);
		break;
	case DW_LNS_copy:
		add_row(lines, program);
		break;
	case DW_LNS_advance_pc:
		advance(program, cursor_uleb(in));
		break;
	case DW_LNS_advance_line:
		program->row.line += (uint32_t)cursor_sleb(in);
		break;
	case DW_LNS_set_file:
		program->row.file = cursor_uleb(in);
		break;
	case DW_LNS_const_add_pc:
		advance(program, (UINT8_MAX - program->opcode_base) / program->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		program->row.address += cursor_u16(in);
		break;
	default:
		dwarf_spend(lines->unit->file, program->operand_counts[opcode - 1]);
		for (int i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_uleb(in);
	}
}

struct lines *lines_create(struct unit *unit)
{
	const struct attribute *table = &unit->top.fields[FIELD_STMT_LIST];
	struct section *section = table->form ? unit->file->line : NULL;
	struct lines *lines = xcalloc(1, sizeof(*lines));
	struct program program = { .encoding = unit->encoding };
	struct cursor in = section_view(section, table->number, 12);
	uint64_t view_end = table->number + in.left;
	uint64_t length = dwarf_read_length(&in, &program.encoding);

	lines->unit = unit;
	if (!in.failed)
		in = section_view(section, view_end - in.left, length);
	if (!parse_header(lines, &program, &in)) {
		lines->files.count = 0;
		return lines;
	}
	start_sequence(lines, &program);
	while (in.left && dwarf_spend(unit->file, 1))
		run_opcode(lines, &program, &in);
	ranges_sort(&lines->sequences);
	dwarf_keep_vec(unit->file, &lines->rows);
	dwarf_keep_vec(unit->file, &lines->sequences.all);
	return lines;
}

void lines_destroy(struct lines *lines)
{
	if (!lines)
		return;
	vec_for_each(file, &lines->files)
		free(file->joined);
	vec_free(&lines->files);
	vec_free(&lines->directories);
	vec_free(&lines->rows);
	ranges_free(&lines->sequences);
	free(lines);
}

const struct line_row *lines_find(const struct lines *lines, uint64_t address)
{
	const struct range *sequence = ranges_first(&lines->sequences, address);

	if (!sequence)
		return NULL;
	return lines->rows.items +
	       vec_first_above(&lines->rows, (sequence->value >> 32) + 1, (uint32_t)sequence->value,
			       address, address) -
	       1;
}

/* Takes over @path. */
static char *put_under(const char *directory, char *path)
{
	char *joined;

	if (*path == '/' || !directory || !*directory)
		return path;
	joined = xasprintf("%.*s/%s", PATH_MAX, directory, path);
	free(path);
	return joined;
}

const char *lines_path(struct lines *lines, uint32_t file)
{
	struct path *path = file < lines->files.count ? &lines->files.items[file] : NULL;
	struct unit *unit = lines->unit;
	const char *name, *directory = NULL;

	if (!path || path->joined)
		return path ? path->joined : NULL;
	name = attribute_string(unit, &path->name);
	if (!name)
		return NULL;
	if (path->directory < lines->directories.count)
		directory = attribute_string(unit, &lines->directories.items[path->directory].name);
	path->joined = put_under(directory, xstrndup(name, PATH_MAX));
	/* Directory 0 is the compiler's own. */
	if (path->directory || !directory)
		path->joined = put_under(attribute_string(unit, &unit->top.fields[FIELD_COMP_DIR]),
					 path->joined);
	dwarf_keep(unit->file, strlen(path->joined));
	return path->joined;
}
