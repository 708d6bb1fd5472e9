// SPDX-License-Identifier: GPL-2.0
#include "symbols/demangle.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* libiberty's stack grows with the name. Its own limit, 1 KiB, is too low for real templates. */
#define MAX_MANGLED 4096
#define MAX_READABLE 16384

struct readable {
	jmp_buf too_long;
	size_t length;
	char text[MAX_READABLE];
};

typedef int demangler_fn(const char *, int, demangle_callbackref, void *);

/* Back references let a short name expand without bound, and only a jump stops libiberty. */
static void append(const char *text, size_t length, void *context)
{
	struct readable *readable = context;

	if (length >= MAX_READABLE - readable->length)
		longjmp(readable->too_long, 1);
	memcpy(readable->text + readable->length, text, length);
	readable->length += length;
}

static bool expand(demangler_fn *demangler, const char *name, int options, struct readable *out)
{
	out->length = 0;
	if (setjmp(out->too_long))
		return false;
	return demangler(name, options, append, out) && out->length;
}

char *demangle(const char *name)
{
	size_t length = strcspn(name, "@");
	char mangled[MAX_MANGLED];
	struct readable readable;
	char *result;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || length >= sizeof(mangled))
		return NULL;
	/* What follows a dot, such as ".cold" or ".llvm.123", is dropped by both demanglers. */
	memcpy(mangled, name, length);
	mangled[length] = '\0';
	/* Rust's older scheme is valid C++ too, so it has the first turn. */
	if (!expand(rust_demangle_callback, mangled, DMGL_NO_OPTS, &readable) &&
	    !expand(cplus_demangle_v3_callback, mangled, DMGL_NO_RECURSE_LIMIT, &readable))
		return NULL;
	readable.text[readable.length] = '\0';
	return asprintf(&result, "%s%s", readable.text, name + length) < 0 ? NULL : result;
}
