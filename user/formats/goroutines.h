/* SPDX-License-Identifier: GPL-2.0 */
/* The goroutines of the once format: by process, and grouped by stack. */
#ifndef FORMATS_GOROUTINES_H
#define FORMATS_GOROUTINES_H

#include "formats/format.h"

/* Has @write_threads write @view without its goroutines, and then writes those. */
void goroutines_write_after(format_writer *write_threads, const struct view *view, FILE *out);

#endif
