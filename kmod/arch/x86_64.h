/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of arch.h that must be inlined. */
#ifndef WTS_ARCH_X86_64_H
#define WTS_ARCH_X86_64_H

#include <asm/asm.h>

#ifdef EX_TYPE_DEFAULT_MCE_SAFE
#define WTS_SKIP_ON_MEMORY_ERROR _ASM_EXTABLE_TYPE(1b, 2b, EX_TYPE_DEFAULT_MCE_SAFE)
#define WTS_SKIP_CLOBBERS
#else
#define WTS_SKIP_ON_MEMORY_ERROR _ASM_EXTABLE_FAULT(1b, 2b)
#define WTS_SKIP_CLOBBERS : "ax"
#endif

static __always_inline u64 wts_arch_read_word(const u64 *address)
{
	u64 word = 0;

	asm volatile("1: movq %1, %0\n2:\n" WTS_SKIP_ON_MEMORY_ERROR
		     : "+r"(word)
		     : "m"(*address)WTS_SKIP_CLOBBERS);
	return word;
}

static inline u64 wts_arch_flushes(struct mm_struct *mm)
{
	return atomic64_read(&mm->context.tlb_gen);
}

#endif
