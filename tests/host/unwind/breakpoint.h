/* SPDX-License-Identifier: GPL-2.0 */
/* Tells tracer.c where a tour begins and ends. */
#ifndef BREAKPOINT_H
#define BREAKPOINT_H

#ifdef __aarch64__
/* tkill(gettid(), SIGTRAP), since no code runs past a brk. */
#define BREAKPOINT()                                                            \
	__asm__ volatile("mov x8, 178; svc 0; mov x8, 130; mov x1, 5; svc 0" :: \
				 : "x0", "x1", "x8", "memory")
#define TRAP_BYTE 0
#else
/* The long form of `int $3`: the short one is padding, which no code runs past. */
#define BREAKPOINT() __asm__ volatile(".byte 0xcd, 3" ::: "memory")
#define TRAP_BYTE 0xcc
#endif

#endif
