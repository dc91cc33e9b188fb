/* SPDX-License-Identifier: GPL-2.0 */
/* The test firmware's way in: from reset or CPU_ON, and from traps to EL2. */

#define STACK_SHIFT	12

	.text
	.global _start
_start:
	mrs	x0, mpidr_el1
	and	x0, x0, #0xff
	adr	x1, stacks_end
	sub	x1, x1, x0, lsl #STACK_SHIFT
	mov	sp, x1
	adr	x1, vectors
	msr	vbar_el2, x1
	bl	start_cpu
	mov	x1, xzr
	mov	x2, xzr
	mov	x3, xzr
	eret

	/* Only a synchronous exception from 64-bit EL1 is expected. */
	.balign	2048
vectors:
	.rept	8
	b	.
	.balign	128
	.endr
	b	trap
	.rept	7
	.balign	128
	b	.
	.endr

	.macro	registers, op
	\op	x0, x1, [sp]
	\op	x2, x3, [sp, #16]
	\op	x4, x5, [sp, #32]
	\op	x6, x7, [sp, #48]
	\op	x8, x9, [sp, #64]
	\op	x10, x11, [sp, #80]
	\op	x12, x13, [sp, #96]
	\op	x14, x15, [sp, #112]
	\op	x16, x17, [sp, #128]
	\op	x18, x30, [sp, #144]
	.endm

trap:
	sub	sp, sp, #160
	registers stp
	mov	x0, sp
	bl	handle_call
	registers ldp
	add	sp, sp, #160
	eret

	.balign	16
	.skip	4 << STACK_SHIFT
stacks_end:
