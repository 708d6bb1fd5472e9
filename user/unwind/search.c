// SPDX-License-Identifier: GPL-2.0
#include "unwind/search.h"

#include <limits.h>

#define MAX_INSTRUCTIONS 4096

struct insn code_reader_decode(struct code_reader *reader, uint64_t address)
{
	uint64_t offset = address - reader->start;

	if (!reader->size || offset >= reader->size ||
	    (reader->size - offset < INSN_MAX_LENGTH && reader->size == sizeof(reader->bytes))) {
		reader->start = address;
		reader->size =
			code_read(&reader->code, address, reader->bytes, sizeof(reader->bytes));
		offset = 0;
	}
	return insn_decode(reader->bytes + offset, reader->size - offset, address);
}

void search_init(struct search *search, const struct code *code, uint64_t pc)
{
	*search = (struct search){ .end = UINT64_MAX, .max_calls = UINT_MAX, .reader.code = *code };
	path_begin(&search->path, pc);
}

void search_deinit(struct search *search)
{
	vec_free(&search->pending);
	map_free(&search->visited);
}

/*
 * Generated code jumps far by way of a register, into which it has last loaded a constant. On arm64
 * any code makes a large frame in that way.
 */
static void resolve_constant(struct search *search, struct insn *insn)
{
	struct path *path = &search->path;
	bool names_it = insn->reg == path->constant_reg && insn->reg != INSN_NO_REG;
	bool jumps =
		insn->kind == INSN_JUMP_COMPUTED || (insn->kind == INSN_JUMP_SLOT && !insn->target);

	if (insn->kind == INSN_ADD && insn->second == path->constant_reg) {
		insn->kind = INSN_MOVE;
		insn->offset = (int64_t)(insn->offset * path->constant);
	}
	if (insn->kind == INSN_CONSTANT) {
		path->constant_reg = insn->reg;
		path->constant = insn->target;
	} else if (names_it && insn->kind == INSN_MOVE && insn->base == insn->reg) {
		path->constant += insn->offset;
	} else if (names_it && jumps && search->reader.code.memory) {
		insn->kind = INSN_JUMP;
		insn->target = path->constant - search->reader.code.bias;
	} else if (insn->kind == INSN_CALL || (names_it && insn->kind != INSN_PUSH) ||
		   (insn->is_pair && insn->second == path->constant_reg)) {
		path->constant_reg = INSN_NO_REG;
	}
}

bool search_peek(struct search *search, struct insn *insn)
{
	/* Goes on with the oldest pending branch, since short paths are least often wrong. */
	while (search->path.ended || search->path.pc < search->start ||
	       search->path.pc >= search->end || map_find(&search->visited, search->path.pc)) {
		if (search->taken == search->pending.count)
			return false;
		search->path = search->pending.items[search->taken++];
	}
	map_insert(&search->visited, search->path.pc);
	*insn = code_reader_decode(&search->reader, search->path.pc);
	resolve_constant(search, insn);
	search->exhausted = search->visited.count > MAX_INSTRUCTIONS;
	return !search->exhausted;
}

void search_abandon(struct search *search)
{
	search->path.ended = true;
}

void search_advance(struct search *search, const struct insn *insn)
{
	struct path *path = &search->path;

	path_apply(path, insn);
	switch (insn->kind) {
	case INSN_BRANCH:
		vec_push(&search->pending, *path);
		search->pending.items[search->pending.count - 1].pc = insn->target;
		break;
	case INSN_JUMP:
		path->pc = insn->target;
		break;
	case INSN_CALL:
		/* It may never return, so the paths without a call go first. */
		if (path->calls <= search->max_calls)
			vec_push(&search->pending, *path);
		search_abandon(search);
		break;
	case INSN_JUMP_SLOT:
	case INSN_JUMP_COMPUTED:
	case INSN_RETURN:
	case INSN_STOP:
		search_abandon(search);
		break;
	default:
		break;
	}
}

bool search_reach(struct search *search, uint64_t pc, bool interrupted)
{
	struct insn insn;

	/* A return address is reached through its call, whatever else may lead there. */
	search_for_each(&insn, search) if (interrupted ? search->path.pc == pc :
							 insn.kind == INSN_CALL &&
								 search->path.pc + insn.length ==
									 pc) return true;
	return false;
}
