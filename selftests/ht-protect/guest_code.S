/* SPDX-License-Identifier: GPL-2.0 */
/* Four real-mode guests. */
	.section .rodata
	.global	guest_code, guest_counts, guest_exits, guest_leaves, guest_fast_exits, guest_end
	.code16
guest_code:

guest_counts:
	incl	0x1000
	jmp	guest_counts

guest_exits:
	xor	%eax, %eax
	cpuid
	jmp	guest_exits

	/* KVM has no device at this port, so KVM_RUN returns. */
guest_leaves:
	mov	$1000, %cx
1:	loop	1b
	out	%al, $0x10
	jmp	guest_leaves

	/* Turn the x2APIC on. An IPI to nobody is handled in KVM's fastpath. */
guest_fast_exits:
	mov	$0x1b, %ecx
	rdmsr
	or	$0xc00, %eax
	wrmsr
	mov	$0x830, %ecx
	mov	$9, %edx
	mov	$0x40, %eax
1:	wrmsr
	jmp	1b
guest_end:

	.section .note.GNU-stack, "", @progbits
