/* SPDX-License-Identifier: GPL-2.0 */
/* Seeds for fuzz_unwind and fuzz_code: each kind of frame, within 128 bytes of code. */
#ifdef SECTIONS
	.cfi_sections SECTIONS
#endif
	.text
	.globl _start
_start:
	.cfi_startproc
	.cfi_undefined rip
	xor %ebp, %ebp
	call pushes
	hlt
	.cfi_endproc

	.globl pushes
	.protected pushes
	.type pushes, @function
pushes:
	.cfi_startproc
	.cfi_personality 0x1b, framed
	.cfi_lsda 0x1b, framed
	push %rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	call framed
	jz 1f
	.cfi_remember_state
	pop %rbx
	.cfi_restore rbx
	.cfi_def_cfa_offset 8
	ret
1:	.cfi_restore_state
	call *%rax
	ud2
	.cfi_endproc
	.size pushes, . - pushes

framed:
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	and $-32, %rsp
	call computed
	leave
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc

computed:
	.cfi_startproc
	/* The CFA as in a PLT, rbx by an expression, and r12 by one that branches. */
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
	.cfi_escape 0x10, 3, 2, 0x76, 0
	.cfi_escape 0x16, 12, 8, 0x77, 0, 0x06, 0x28, 1, 0, 0x30, 0x31
	call *%rbx
	pop %rdi
	.cfi_def_cfa rsp, 0
	.cfi_register rip, rdi
	syscall
	test %eax, %eax
	jnz 1f
	xor %ebp, %ebp
	call *%r9
1:	push %rdi
	ret
	.cfi_endproc

	.cfi_startproc
	.cfi_signal_frame
	.cfi_escape 0x0f, 3, 0x77, 16, 0x06
	.cfi_escape 0x10, 16, 2, 0x77, 8
	mov $15, %rax
	syscall
	.cfi_endproc
code_end:

#ifdef GO
	.macro function entry, name, flags
	.long \entry - _start, \name - names, 0, 0, 1, 0, 1, 0, 0, 0
	.byte 0, \flags, 0, 0
	.endm

	.section .gopclntab, "a"
table:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 4, 0, _start, names - table, steps - table, steps - table, steps - table, index - table
names:	.asciz "main.main"
inject:	.asciz "runtime.asyncPreempt"
steps:	.byte 0, 2, 1, 16, 8, 15, 40, 0
index:	.long 0, 1f - index, pushes - _start, 2f - index, framed - _start, 3f - index
	.long computed - _start, 4f - index, code_end - _start, 0
1:	function _start, names, 1
2:	function pushes, names, 0
3:	function framed, names, 2
4:	function computed, inject, 0
#endif
