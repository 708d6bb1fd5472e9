// SPDX-License-Identifier: GPL-2.0
/*
 * LuaJIT's interpreter jumps to a trace, which runs in the interpreter's frame and never returns.
 * A trace is straight code with branches out. It begins by making room on the stack and storing its
 * number, and ends by giving the room back and jumping on, or in a loop.
 */
#include "unwind/x86_64/luajit.h"

#include "unwind/path.h"

#define TRACE_REACH 8192
#define MAX_TRACE_INSTRUCTIONS 4096
#define MARK_LENGTH 11
#define LONGEST_ADD 7

/* The interpreter's ten words, and the two that it adds to save r12 and r13 for a trace. */
static const struct rule interpreter_rule = {
	.kind = RULE_OFFSETS,
	.cfa_reg = DWARF_RSP,
	.cfa_offset = 12 * WORD_SIZE,
	.return_slot = 1,
	.slots = { 2, 3, 10, 11, 5, 4 },
};

/* movl $number,-state(%r14) */
static bool is_mark(const uint8_t *at)
{
	return !memcmp(at, "\x41\xc7\x86", 3) && at[4] >= 0xe0 && !memcmp(at + 5, "\xff\xff", 2) &&
	       (at[7] || at[8]) && !at[9] && !at[10];
}

/* The bytes by which an `add $-n,%rsp` that ends at @end moves sp; 0 if there is none. */
static int32_t room_made_before(const uint8_t *end)
{
	for (size_t length = 4; length <= LONGEST_ADD; length += 3) {
		struct insn insn = insn_decode(end - length, length, 0);

		if (insn.kind == INSN_MOVE && insn.reg == DWARF_RSP && insn.base == DWARF_RSP &&
		    insn.length == length && insn.offset < 0)
			return (int32_t)-insn.offset;
	}
	return 0;
}

/* Finds the last mark that begins before @address, and the room that its trace makes. */
static bool find_mark(const struct code *code, uint64_t address, uint64_t *mark, int32_t *room)
{
	uint8_t bytes[TRACE_REACH + MARK_LENGTH];

	code_read_window(code, address - TRACE_REACH, bytes, sizeof(bytes));
	for (const uint8_t *at = bytes + TRACE_REACH;
	     (at = memrchr(bytes + LONGEST_ADD, 0x41, at - bytes - LONGEST_ADD));) {
		if (!is_mark(at))
			continue;
		*mark = address - TRACE_REACH + (at - bytes);
		*room = room_made_before(at);
		return true;
	}
	return false;
}

bool luajit_trace_rule(const struct code_site *site, struct rule *rule)
{
	struct code_reader reader = { .code = site->code };
	struct path path;
	uint64_t mark;
	int32_t room;

	/* The site may be in the few instructions that come before the mark. */
	if (!find_mark(&site->code, site->pc + SITE_REACH, &mark, &room))
		return false;
	path_begin(&path, site->pc);
	for (size_t i = 0; i < MAX_TRACE_INSTRUCTIONS; i++) {
		struct insn insn = code_reader_decode(&reader, path.pc);
		struct value sp = path.regs[DWARF_RSP];
		bool loops;

		if (insn.kind > INSN_BRANCH || insn.kind == INSN_PUSH || sp.kind != VALUE_SUM ||
		    sp.reg != DWARF_RSP)
			return false;
		/* Only a trace that the interpreter enters loops, so its room is all there is. */
		loops = insn.kind >= INSN_JUMP && path.pc - insn.target < TRACE_REACH &&
			find_mark(&site->code, path.pc, &mark, &room) && insn.target > mark;
		if (loops || insn.kind == INSN_JUMP) {
			*rule = interpreter_rule;
			rule->cfa_offset += sp.offset + (loops ? room : 0);
			return true;
		}
		path_apply(&path, &insn);
	}
	return false;
}
