// SPDX-License-Identifier: GPL-2.0
/*
 * Rules that are worked out from machine code, held against the compiler's own call frame
 * information for the same instructions of real libraries.
 */
#include <dlfcn.h>

#include "support/process.h"
#include "support/unit.h"
#include "unwind/arch.h"
#include "unwind/cfi.h"
#include "unwind/flow.h"
#include "unwind/path.h"
#include "unwind/sources.h"

/* One instruction in so many is tried. Set WT_TEST_STRIDE=1 to try them all. */
#define STRIDE 23

struct tally {
	size_t functions, ragged;
	size_t right, wrong, declined, overruled;
};

/* Rules that count from different registers cannot be compared without running the code. */
static bool contradicts(const struct rule *inferred, const struct rule *truth)
{
	if (inferred->kind != RULE_OFFSETS)
		return inferred->kind == RULE_OUTERMOST;
	/* Where one has it in the link register, that may be as good as its copy on the stack. */
	if (inferred->return_slot && truth->return_slot &&
	    inferred->return_slot != truth->return_slot)
		return true;
	return inferred->cfa_reg == truth->cfa_reg && inferred->cfa_offset != truth->cfa_offset;
}

/* An earlier address may have left its rule in the cache for a whole range. */
static void check_cached(struct object *object, uint64_t pc, bool interrupted,
			 const struct rule *truth, struct tally *tally)
{
	struct rule found = rule_find(object, pc, interrupted);

	/* Around a switch of context, and in hand-written code, the CFI is overruled. */
	tally->overruled += !(found.flags & RULE_FROM_CFI);
	if (found.flags & RULE_FROM_CFI && !(found.flags & RULE_TRAMPOLINE))
		assert_int_equal(found.kind, truth->kind);
	if (found.flags & RULE_FROM_CFI && found.kind == RULE_OFFSETS) {
		assert_int_equal(found.cfa_reg, truth->cfa_reg);
		assert_int_equal(found.cfa_offset, truth->cfa_offset);
		assert_memory_equal(found.slots, truth->slots, sizeof(found.slots));
	}
	rule_clear(&found);
}

static void compare_at(struct object *object, const struct fde *fde, uint64_t pc, bool interrupted,
		       struct tally *tally)
{
	struct rule truth, inferred;
	struct code_site site;
	uint64_t end;

	code_site_init(&site, &(struct code){ .object = object }, pc, interrupted);
	assert_true(cfi_rule(fde, pc - !interrupted, &truth, &end));
	check_cached(object, pc, interrupted, &truth, tally);
	if (!interrupted)
		assert_true(arch_follows_call(&site));
	if (truth.kind == RULE_OFFSETS) {
		flow_infer_rule(&site, &inferred);
		if (inferred.kind == RULE_NONE) {
			tally->declined++;
		} else if (contradicts(&inferred, &truth)) {
			tally->wrong++;
			if (getenv("WT_TEST_STRIDE"))
				print_message("%s+%#lx%s: %d, not %d (flags %#x)\n", object->name,
					      pc, interrupted ? "" : " (return)",
					      inferred.cfa_offset, truth.cfa_offset,
					      inferred.flags);
		} else {
			tally->right++;
		}
		rule_clear(&inferred);
	}
	rule_clear(&truth);
}

static void compare_function(struct object *object, const struct fde *fde, struct tally *tally)
{
	const char *setting = getenv("WT_TEST_STRIDE");
	size_t stride = setting ? strtoul(setting, NULL, 10) : STRIDE;
	struct code_reader reader = { .code.object = object };
	uint64_t pc = fde->start;
	static size_t count;

	while (pc < fde->start + fde->size) {
		struct insn insn = code_reader_decode(&reader, pc);

		/* Padding never runs. */
		if (insn.kind != INSN_NOP && ++count % stride == 0) {
			compare_at(object, fde, pc, true, tally);
			if (insn.kind == INSN_CALL)
				compare_at(object, fde, pc + insn.length, false, tally);
		}
		pc += insn.length;
	}
	tally->functions++;
	tally->ragged += pc != fde->start + fde->size;
}

static void compare_library(const char *name, const char *symbol)
{
	void *library = dlopen(name, RTLD_LAZY);
	uint64_t inside = (uint64_t)dlsym(library, symbol);
	const struct mapping *mapping;
	struct tally tally = {};
	struct process process;
	size_t tried;

	process_init(&process, getpid());
	mapping = space_find(process.space, inside);
	assert_non_null(mapping);
	for (uint64_t pc = mapping->start - mapping->bias; pc < mapping->end - mapping->bias;
	     pc++) {
		struct fde fde;

		if (!sources_find_fde(mapping->object, pc, &fde))
			continue;
		/* A signal frame's entry starts a byte early, inside an instruction. */
		if (!fde.cie.is_signal_frame)
			compare_function(mapping->object, &fde, &tally);
		pc = fde.start + fde.size - 1;
		fde_deinit(&fde);
	}
	process_deinit(&process);
	dlclose(library);

	tried = tally.right + tally.wrong + tally.declined;
	print_message("%s: %zu places in %zu functions, %zu wrong, %zu declined\n", name, tried,
		      tally.functions, tally.wrong, tally.declined);
	assert_true(tried > 1000);
	/* Decoding that slipped would seldom end exactly where the function does. */
	assert_int_equal(tally.ragged, 0);
	assert_true(tally.wrong * 500 < tried);
	assert_true(tally.declined * 20 < tried);
	assert_true(tally.overruled * 500 < tried);
}

TEST(inferred_rules_match_glibc)
{
	compare_library("libc.so.6", "getppid");
}

TEST(inferred_rules_match_libdw)
{
	compare_library("libdw.so.1", "dwarf_begin");
}

TEST(a_saved_register_can_be_overwritten_by_any_other)
{
	const uint8_t scratch = 0;
	struct insn save = { .kind = INSN_STORE, .reg = DWARF_FP, .base = DWARF_SP, .offset = -8 };
	struct insn load = { .kind = INSN_LOAD, .reg = scratch, .base = DWARF_SP, .offset = -8 };
	struct path path;

	path_begin(&path, 0);
	path_apply(&path, &save);
	path_apply(&path, &load);
	assert_true(value_is_first(path.regs[scratch], DWARF_FP));
	path.regs[scratch].kind = VALUE_UNKNOWN;
	save.reg = scratch;
	path_apply(&path, &save);
	path_apply(&path, &load);
	assert_int_equal(path.regs[scratch].kind, VALUE_UNKNOWN);
}
