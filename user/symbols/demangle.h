/* SPDX-License-Identifier: GPL-2.0 */
/* Readable C++ and Rust names. */
#ifndef WT_SYMBOLS_DEMANGLE_H
#define WT_SYMBOLS_DEMANGLE_H

/* Joins the names of code that belongs to several functions. Each is demangled by itself. */
#define DEMANGLE_OR " or "
#define DEMANGLE_MAX_CHOICES 4

/*
 * Returns the readable form of @name, for the caller to free, or NULL if @name is not mangled or
 * would take too long to expand. Parameter lists, return types and Rust's hashes are left out, as
 * perf does; "@plt" is kept. Safe on any thread, and for untrusted names.
 */
char *demangle(const char *name);

#endif
