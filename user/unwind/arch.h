/* SPDX-License-Identifier: GPL-2.0 */
/* What unwinding needs from an architecture, besides its registers (unwind/registers.h). */
#ifndef UNWIND_ARCH_H
#define UNWIND_ARCH_H

#include "unwind/code.h"
#include "unwind/rule.h"

#define SWITCH_BLOCK 1024
#define SWITCH_REACH 384

/* Whether a call instruction ends at the pc. */
bool arch_follows_call(const struct code_site *site);

/* Code that is returned to without having made a call: after a signal handler or a coroutine. */
bool arch_is_trampoline(const struct code_site *site);
void arch_trampoline_rule(const struct code_site *site, struct rule *rule);

/* Amends @rule where a new thread runs the same instructions as its parent, on an empty stack. */
void arch_note_clone(const struct code_site *site, struct rule *rule);

/* For code without unwind information. Leaves a RULE_NONE unless the instructions show a rule. */
void arch_infer_rule(const struct code_site *site, struct rule *rule);

/*
 * The same for generated code, which keeps no convention. The rule's flags are left to the caller,
 * who should check where it leads.
 */
void arch_generated_rule(const struct code_site *site, struct rule *rule);

/*
 * Within one function, which lies from @start to @end and need keep no C convention. The first
 * follows the code on to a return, and the second from @start to the site.
 */
bool arch_rule_from_returns(const struct code_site *site, uint64_t start, uint64_t end,
			    struct rule *rule);
bool arch_rule_from_start(const struct code_site *site, uint64_t start, uint64_t end,
			  struct rule *rule);

/* Whether sp is known to be @size bytes below its value at @start. Counts the calls on the way. */
bool arch_keeps_sp(const struct code_site *site, uint64_t start, uint64_t end, int32_t size,
		   unsigned int *calls);

/* Whether a function pushes anything, or makes room on the stack. */
bool arch_moves_sp(const struct code *code, uint64_t start, uint64_t end);

/*
 * Whether the site could be what a coroutine's first function returns to: code that never leaves
 * its function, or the start of an ordinary one. Give 0 and UINT64_MAX for unknown bounds.
 */
bool arch_is_last_stop(const struct code_site *site, uint64_t start, uint64_t end);

/*
 * Amends @rule within SWITCH_REACH of code that leaves its frame for another, as longjmp() does.
 * The other tells whether that is needed for the SWITCH_BLOCK bytes from @start.
 */
void arch_note_switch(const struct code_site *site, struct rule *rule);
bool arch_block_has_switch(const struct code *code, uint64_t start);

/* The offset from sp of the first word that the instructions at the site load from the stack. */
bool arch_first_stack_load(const struct code_site *site, int32_t *offset);

/* For a function that has set up its frame pointer. */
extern const struct rule arch_frame_pointer_rule;

/* For a Go function whose sp is @frame_size bytes below its value at entry. */
struct rule arch_go_rule(int32_t frame_size, bool interrupted);

#endif
