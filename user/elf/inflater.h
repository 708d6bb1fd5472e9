/* SPDX-License-Identifier: GPL-2.0 */
/* One interface to the streaming decoders of compressed ELF sections. */
#ifndef ELF_INFLATER_H
#define ELF_INFLATER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cursor.h"

struct inflater;

/* @format is an ELFCOMPRESS_ value. NULL if it is unknown. */
struct inflater *inflater_create(uint32_t format);
void inflater_destroy(struct inflater *inflater);

/* Consumes some of @input and gives up to @room bytes. Returns how many, or -1 for bad data. */
long inflater_run(struct inflater *inflater, struct cursor *input, void *output, size_t room);

#endif
