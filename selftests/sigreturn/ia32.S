/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ia32 signal frames in a 64-bit process. An ia32 frame holds only the low half
 * of eight registers, so these save the rest and run on a stack below 4G.
 */
#include <asm/unistd.h>

#define IA32_RT_SIGRETURN 173

	.macro	leave_c
	.irp	reg, rbx, rbp, r12, r13, r14, r15
	push	%\reg
	.endr
	mov	%rsp, c_stack(%rip)
	.endm

	.text
	.global	ia32_kill, ia32_replay, ia32_handler, ia32_restorer

ia32_kill:
	leave_c
	mov	$low_stack, %esp
	mov	$__NR_kill, %eax
	syscall
	/* Every sigreturn comes back here. */
	mov	c_stack(%rip), %rsp
	.irp	reg, r15, r14, r13, r12, rbp, rbx
	pop	%\reg
	.endr
	ret

ia32_replay:
	leave_c
	mov	frame(%rip), %esp
	mov	$IA32_RT_SIGRETURN, %eax
	int	$0x80

	.code32
ia32_handler:
	ret

ia32_restorer:
	mov	%esp, frame
	mov	$IA32_RT_SIGRETURN, %eax
	int	$0x80

	.bss
	.balign	64
	.skip	32768
low_stack:
c_stack:
	.skip	8
frame:
	.skip	4

	.section .note.GNU-stack, "", @progbits
