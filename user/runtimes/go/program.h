/* SPDX-License-Identifier: GPL-2.0 */
/* What a Go program's file says of its runtime. None of it needs symbols or debug information. */
#ifndef RUNTIMES_GO_PROGRAM_H
#define RUNTIMES_GO_PROGRAM_H

#include "base/map.h"
#include "elf/golang.h"
#include "runtimes/go/versions.h"
#include "runtimes/runtime.h"

/* Addresses are the process's. */
struct go_program {
	struct runtime_process *process;
	struct object *object;
	uint64_t bias;
	struct sections *file;

	/* After go_program_study(). */
	struct golang *table;
	const struct go_version *version;
	uint64_t allgs; /* the slice of pointers to every runtime.g, dead ones too */
	uint64_t wait_reasons; /* their array of strings, or 0 */
	struct map reasons; /* the remarks made so far, by number */
	struct map places; /* of struct go_place, by address */
};

/* False, with nothing to free, unless @mapping is of a Go program. */
bool go_program_init(struct go_program *program, struct runtime_process *process,
		     const struct mapping *mapping);
void go_program_deinit(struct go_program *program);

/* Finds the runtime's variables, or gives up on the process and returns false. */
bool go_program_study(struct go_program *program);

/* A remark such as "[chan receive]", as the program itself words it. */
const struct runtime_function *go_program_reason(struct go_program *program, uint8_t waitreason);

/* Many goroutines stop, and are started, at each of a few addresses. */
struct go_place {
	uint64_t entry; /* of its function; 0 if it is in none of this program */
	const struct runtime_function *creator; /* "[created by main.main]", or NULL */
	uint32_t line;
	/* The size of the frame if C has called back into Go here, else 0. */
	int32_t callback_frame;
};

struct go_place go_program_place(struct go_program *program, uint64_t address);

#endif
