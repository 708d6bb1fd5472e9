/* SPDX-License-Identifier: GPL-2.0 */
/* What unwinding needs from an architecture, besides its registers (unwind/registers.h). */
#ifndef UNWIND_ARCH_H
#define UNWIND_ARCH_H

#include "elf/object.h"
#include "unwind/rule.h"

#define SITE_REACH 32

/* A pc, with the bytes around it: zeros where the object has none. */
struct code_site {
	const struct object *object;
	uint64_t pc;
	bool interrupted; /* else @pc is a return address */
	uint8_t bytes[2 * SITE_REACH]; /* @pc is at SITE_REACH */
};

void code_site_init(struct code_site *site, const struct object *object, uint64_t pc,
		    bool interrupted);

/* Whether a call instruction ends at the pc. */
bool arch_follows_call(const struct code_site *site);

/* Code that is returned to without having made a call: after a signal handler or a coroutine. */
bool arch_is_trampoline(const struct code_site *site);
void arch_trampoline_rule(const struct code_site *site, struct rule *rule);

/* Amends @rule where a new thread runs the same instructions as its parent, on an empty stack. */
void arch_note_clone(const struct code_site *site, struct rule *rule);

/* For code without unwind information. Leaves a RULE_NONE unless the instructions show a rule. */
void arch_infer_rule(const struct code_site *site, struct rule *rule);

/* Only follows the code from @pc to a return, within one function that keeps no C convention. */
bool arch_rule_from_returns(const struct object *object, uint64_t pc, uint64_t start, uint64_t end,
			    struct rule *rule);

/* For a function that has set up its frame pointer. */
extern const struct rule arch_frame_pointer_rule;

/* For a Go function whose sp is @frame_size bytes below its value at entry. */
struct rule arch_go_rule(int32_t frame_size, bool interrupted);

#endif
