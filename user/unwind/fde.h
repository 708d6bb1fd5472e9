/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One function's call frame information: its FDE (frame description entry), and the CIE (common
 * information entry) that it shares with other functions.
 *
 * Neither libdw nor libunwind is safe on a hostile file (a
 * few bytes make libdw allocate gigabytes), and libdw loads and inflates whole sections. So each
 * entry is read and checked here, and they are shown a copy of that entry alone.
 */
#ifndef UNWIND_FDE_H
#define UNWIND_FDE_H

#include "base/vec.h"
#include "elf/object.h"

typedef VEC(uint8_t) byte_vec;

/* Where entries are read from. A position is @address plus an offset into the section. */
struct frame_section {
	bool is_eh_frame; /* else .debug_frame, whose @address is 0 */
	uint64_t address;
	const uint8_t *bytes; /* NULL to read the object itself, at any position */
	size_t size;
};

/* What an FDE takes from its CIE. */
struct cie {
	uint64_t position;
	bool valid;
	bool has_augmentation_data;
	bool is_signal_frame;
	uint8_t encoding;
	uint64_t code_alignment;
	int64_t data_alignment;
	byte_vec instructions;
};

/* All zeros is ready for fde_read(), which can be called repeatedly and then reuses the CIE. */
struct fde {
	struct cie cie;
	uint64_t start;
	uint64_t size;
	uint64_t end; /* the position after it */
	byte_vec instructions;
};

/*
 * Reads the entry at @position. False if it is a CIE, or unusable. Either way @next is set to the
 * following entry's position, or to 0 if that is not known.
 */
bool fde_read(struct fde *fde, const struct frame_section *section, const struct object *object,
	      uint64_t position, uint64_t *next);

/* Whether the instructions are well formed, and modest in what they ask of an interpreter. */
bool fde_is_safe(const struct fde *fde);

/*
 * Appends a whole .eh_frame with this one entry, its addresses absolute and moved by @bias.
 * Returns the index of the FDE in @out.
 */
size_t fde_encode(const struct fde *fde, uint64_t bias, byte_vec *out);

void fde_deinit(struct fde *fde);

#endif
