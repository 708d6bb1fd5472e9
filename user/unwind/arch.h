/* SPDX-License-Identifier: GPL-2.0 */
/* What unwinding needs from an architecture, besides its registers (unwind/registers.h). */
#ifndef UNWIND_ARCH_H
#define UNWIND_ARCH_H

#include "unwind/search.h"

#define SWITCH_BLOCK 1024
#define SWITCH_REACH 384

/* Whether a call instruction ends at the pc. */
bool arch_follows_call(const struct code_site *site);

/* Code that is returned to without having made a call: after a signal handler or a coroutine. */
bool arch_is_trampoline(const struct code_site *site);
void arch_trampoline_rule(const struct code_site *site, struct rule *rule);

/*
 * Amends @rule where the stack may be empty though the file's information gives a caller, as when a
 * new thread runs the same instructions as its parent.
 */
void arch_note_new_stack(const struct code_site *site, struct rule *rule);

/* Whether the site is in a program's entry point, or where a new thread starts. */
bool arch_begins_stack(const struct code_site *site);

/*
 * As flow_infer_rule(), for generated code, which keeps no convention. The rule's flags are left to
 * the caller, who should check where it leads.
 */
void arch_generated_rule(const struct code_site *site, struct rule *rule);

/*
 * Amends @rule within SWITCH_REACH of code that leaves its frame for another, as longjmp() does.
 * The other tells whether that is needed for the SWITCH_BLOCK bytes from @start.
 */
void arch_note_switch(const struct code_site *site, struct rule *rule);
bool arch_block_has_switch(const struct code *code, uint64_t start);

/*
 * Whether the interrupted code is about to return with a new frame left on the stack. V8 has such a
 * prologue out of line, and until it returns, its caller's frame is not what it seems.
 */
bool arch_builds_callers_frame(const struct code_site *site);

/* The words that lie on top of a function's own stack when it leaves by @insn. */
int arch_words_above_return(struct search *search, const struct insn *insn);

/* Whether a C function can have @rule where @path began, given the calls that it then made. */
bool arch_fits_abi(const struct path *path, const struct rule *rule);

/* For a function that has set up its frame pointer. On arm64 the CFA can really be higher. */
extern const struct rule arch_frame_pointer_rule;

/*
 * For a Go function whose sp is @frame_size bytes below its value at entry. @site is NULL for some
 * return address. The second is for one whose call a signal handler has made up.
 */
struct rule arch_go_rule(int32_t frame_size, const struct code_site *site);
struct rule arch_go_injected_rule(int32_t frame_size, const struct code_site *site);

/* From sp at a return address in asmcgocall, to the depth of the goroutine's stack or the old sp.
 */
bool arch_go_saved_at(const struct code_site *site, bool left_goroutine, int32_t *offset);
/* From cgocallback's sp to the place of the callback before it. */
extern const int32_t arch_go_callback_offset;

#endif
