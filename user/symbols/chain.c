// SPDX-License-Identifier: GPL-2.0
#include "symbols/chain.h"

#include <string.h>

void chain_push(struct chain *chain, const char *name, const char *file, uint32_t line)
{
	if (chain->count == SYMBOLS_MAX_FRAMES)
		memmove(chain->frames, chain->frames + 1, --chain->count * sizeof(*chain->frames));
	chain->frames[chain->count++] = (struct symbol_frame){
		.name = name && *name ? name : NULL,
		.file = line ? file : NULL,
		.line = file ? line : 0,
	};
}

void chain_finish(struct chain *chain)
{
	struct symbol_frame *frames = chain->frames;
	size_t kept = 1;

	for (size_t i = 0; i < chain->count / 2; i++) {
		struct symbol_frame inner = frames[i];

		frames[i] = frames[chain->count - 1 - i];
		frames[chain->count - 1 - i] = inner;
	}
	for (size_t i = 1; i < chain->count; i++) {
		frames[i].inlined = true;
		if (frames[i].name)
			frames[kept++] = frames[i];
	}
	chain->count = kept;
}
