/* SPDX-License-Identifier: GPL-2.0 */
/* What a stub in the procedure linkage table calls. Linkers give these no symbols. */
#ifndef WT_SYMBOLS_PLT_H
#define WT_SYMBOLS_PLT_H

#include "base/map.h"
#include "elf/sections.h"

/* All zeros is ready for use. */
struct plt {
	struct map slots; /* address in the GOT -> where its relocation is */
	bool indexed;
};

struct plt_target {
	const char *name; /* or NULL, for a function of this file chosen at load time */
	uint64_t resolver; /* then, the address of the function that chooses */
};

bool plt_holds(struct sections *file, uint64_t address);
bool plt_find(struct plt *plt, struct sections *file, uint64_t address, struct plt_target *target);
void plt_deinit(struct plt *plt);

#endif
