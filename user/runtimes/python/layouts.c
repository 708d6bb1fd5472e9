// SPDX-License-Identifier: GPL-2.0
#include "runtimes/python/layouts.h"

#include "base/memory.h"

#define ROW(field, a, b, c, d, e, f)                                                         \
	[0].field = (a), [1].field = (b), [2].field = (c), [3].field = (d), [4].field = (e), \
	[5].field = (f)

/* A column for each version. */
static const struct python_layout layouts[] = {
	/* clang-format off */
	ROW(minor,                    9,   10,   11,   12,   13,   14),
	ROW(runtime_key,            584,  584,  592, 1544, 2160, 2336),
	ROW(runtime_gil,            352,  352,  360,    0,    0,    0),
	ROW(interpreter_gil,          0,    0,    0,  384,   16,   16),
	ROW(thread_interpreter,       0,    0,    0,   16,   16,   16),
	ROW(thread_id,              176,  176,  152,  136,  152,  152),
	ROW(thread_frame,            24,   24,    0,    0,   72,   72),
	ROW(thread_cframe,            0,    0,   56,   56,    0,    0),
	ROW(cframe_frame,             0,    0,    8,    0,    0,    0),
	ROW(cframe_previous,          0,    0,   16,    8,    0,    0),
	ROW(frame_previous,          24,   24,   48,    8,    8,    8),
	ROW(frame_code,              32,   32,   32,    0,    0,    0),
	ROW(frame_instruction,      104,   96,   56,   56,   56,   56),
	ROW(frame_owner,              0,    0,    0,   70,   70,   74),
	ROW(code_name,              112,  112,  120,  120,  120,  120),
	ROW(code_qualname,          112,  112,  128,  128,  128,  128),
	ROW(code_file,              104,  104,  112,  112,  112,  112),
	ROW(code_first_line,         40,   40,   72,   68,   68,   68),
	ROW(code_lines,             120,  120,  136,  136,  136,  136),
	ROW(code_stamp,              40,   40,   72,   92,   92,   92),
	ROW(code_bytecode,            0,    0,  184,  192,  200,  208),
	ROW(code_first_traceable,     0,    0,  168,  176,  184,  192),
	ROW(ascii_text,              48,   48,   48,   40,   40,   40),
	ROW(compact_text,            72,   72,   72,   56,   56,   56),
	/* clang-format on */
};

const struct python_layout *python_layout_find(unsigned int minor)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].minor == minor)
			return &layouts[i];
	}
	return NULL;
}
