// SPDX-License-Identifier: GPL-2.0
/*
 * Built against one CPython's own headers. Prints the row that user/runtimes/python/layouts.c
 * should have for it, and fails if the table says otherwise.
 */
#define Py_BUILD_CORE 1
#include <stddef.h>
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "runtimes/python/layouts.h"

static struct python_layout theirs = { .minor = PY_MINOR_VERSION };

#define AT(field, type, member) SET(field, offsetof(type, member))
#define SET(field, value) (theirs.field = (value), printf("." #field " = %d,\n", (int)theirs.field))

static void runtime_and_thread(void)
{
#if PY_MINOR_VERSION >= 12
	AT(runtime_key, _PyRuntimeState, autoTSSkey);
	AT(thread_interpreter, PyThreadState, interp);
	AT(interpreter_gil, PyInterpreterState, ceval.gil);
#else
	AT(runtime_key, _PyRuntimeState, gilstate.autoTSSkey);
	AT(runtime_gil, _PyRuntimeState, ceval.gil);
#endif
	AT(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 13
	AT(thread_frame, PyThreadState, current_frame);
#elif PY_MINOR_VERSION >= 11
	AT(thread_cframe, PyThreadState, cframe);
	AT(cframe_frame, _PyCFrame, current_frame);
	AT(cframe_previous, _PyCFrame, previous);
#else
	AT(thread_frame, PyThreadState, frame);
#endif
}

static void frame_and_code(void)
{
#if PY_MINOR_VERSION >= 11
	AT(frame_previous, _PyInterpreterFrame, previous);
	AT(code_qualname, PyCodeObject, co_qualname);
	AT(code_bytecode, PyCodeObject, co_code_adaptive);
	AT(code_first_traceable, PyCodeObject, _co_firsttraceable);
#else
	AT(frame_previous, PyFrameObject, f_back);
	AT(frame_code, PyFrameObject, f_code);
	AT(frame_instruction, PyFrameObject, f_lasti);
	AT(code_qualname, PyCodeObject, co_name);
#endif
#if PY_MINOR_VERSION >= 13
	AT(frame_code, _PyInterpreterFrame, f_executable);
	AT(frame_instruction, _PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
	AT(frame_code, _PyInterpreterFrame, f_code);
	AT(frame_instruction, _PyInterpreterFrame, prev_instr);
#endif
	AT(code_name, PyCodeObject, co_name);
	AT(code_file, PyCodeObject, co_filename);
	AT(code_first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION >= 12
	AT(frame_owner, _PyInterpreterFrame, owner);
	AT(code_stamp, PyCodeObject, co_version);
#else
	AT(code_stamp, PyCodeObject, co_firstlineno);
#endif
#if PY_MINOR_VERSION >= 10
	AT(code_lines, PyCodeObject, co_linetable);
#else
	AT(code_lines, PyCodeObject, co_lnotab);
#endif
	SET(ascii_text, sizeof(PyASCIIObject));
	SET(compact_text, sizeof(PyCompactUnicodeObject));
}

#define SAME(ours, expression) _Static_assert((ours) == (expression), #ours)

SAME(PYTHON_OBJECT_TYPE, offsetof(PyObject, ob_type));
SAME(PYTHON_OBJECT_SIZE, offsetof(PyVarObject, ob_size));
SAME(PYTHON_OBJECT_SIZE, offsetof(PyASCIIObject, length));
SAME(PYTHON_STRING_HASH, offsetof(PyASCIIObject, hash));
SAME(PYTHON_STRING_STATE, offsetof(PyASCIIObject, state));
SAME(PYTHON_BYTES_DATA, offsetof(PyBytesObject, ob_sval));
SAME(PYTHON_GIL_HOLDER, offsetof(struct _gil_runtime_state, last_holder));
SAME(PYTHON_GIL_LOCKED, offsetof(struct _gil_runtime_state, locked));
SAME(PYTHON_GIL_SIZE, sizeof(struct _gil_runtime_state));
SAME(4, offsetof(Py_tss_t, _key));
#if PY_MINOR_VERSION >= 14
SAME(PYTHON_OWNER_ENTRY, (int)FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
SAME(PYTHON_OWNER_ENTRY, (int)FRAME_OWNED_BY_CSTACK);
#endif

static bool string_bits_agree(void)
{
	PyASCIIObject string = { .state = { .kind = 4, .compact = 1, .ascii = 1 } };
	uint8_t bits;

	memcpy(&bits, &string.state, sizeof(bits));
	return bits ==
	       (4 << PYTHON_STRING_KIND_SHIFT | PYTHON_STRING_COMPACT | PYTHON_STRING_ASCII);
}

int main(void)
{
	const struct python_layout *ours = python_layout_find(PY_MINOR_VERSION);

	runtime_and_thread();
	frame_and_code();
	return !ours || memcmp(ours, &theirs, sizeof(theirs)) != 0 || !string_bits_agree();
}
