/* SPDX-License-Identifier: GPL-2.0 */
/* The runtimes that generate code and can be told to write a perf map, known by their files. */
#ifndef SPACE_GENERATOR_H
#define SPACE_GENERATOR_H

/* A constant line on how to get a perf map from a process that maps this file; or NULL. */
const char *generator_advice(const char *file_name);

#endif
