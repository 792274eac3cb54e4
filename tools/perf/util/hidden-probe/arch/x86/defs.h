/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The properties of x86-64 that are needed at compile time. Each architecture
 * defines the same names. Perf gets them from arch.h, and the BPF programs from
 * their own x86.h.
 */
#ifndef __PERF_HIDDEN_PROBE_ARCH_X86_DEFS_H
#define __PERF_HIDDEN_PROBE_ARCH_X86_DEFS_H

/* The DWARF numbers of the registers that have a role. 32-bit code uses these numbers too. */
enum {
	HPROBE_REG_RESULT = 0,
	HPROBE_REG_FP = 6,
	HPROBE_REG_SP = 7,
	HPROBE_REG_GOROUTINE = 14,
	HPROBE_REG_PC = 16,
	HPROBE_REG_FLAGS = 49,
};

/* The general registers have the numbers from 0. */
constexpr int HPROBE_NR_GENERAL_REGS = 16;
constexpr int HPROBE_NR_VECTOR_REGS = 16;

constexpr int HPROBE_INSN_MAX = 15;
/* The size of endbr64, which may precede the first instruction of a function. */
constexpr int HPROBE_CFI_MARKER_SIZE = 4;
/* The size of the longest direct jump or call. */
constexpr int HPROBE_CALL_SIZE = 5;
/* The first byte of a uprobe's breakpoint, int3. */
constexpr unsigned char HPROBE_BREAKPOINT = 0xcc;

/* A mask with the top bit of each byte of the 16-byte @vector. */
#define hprobe_vector__get_sign_mask(vector) \
	__builtin_ia32_pmovmskb128((char __attribute__((vector_size(16))))(vector))

/* Assembly for an instruction that uprobes emulate, and for one that they single-step. */
#define HPROBE_EMULATED_ASM "jmp 1f; 1:"
#define HPROBE_STEPPED_ASM "test %eax, %eax"

/* Debian's names of the library directories for 64-bit and 32-bit code. */
#define HPROBE_MULTIARCH "x86_64-linux-gnu"
#define HPROBE_MULTIARCH_32 "i386-linux-gnu"

/* The prefix of the kernel functions that enter a system call of 64-bit code. */
#define HPROBE_SYSCALL_PREFIX "__x64_"
/* This architecture's kernel functions that never return, and that may end their task. */
#define HPROBE_NORETURN_FUNCTIONS \
	"__ia32_sys_exit", "__ia32_sys_exit_group", "__x64_sys_exit", "__x64_sys_exit_group"
#define HPROBE_EXITING_FUNCTIONS                                                      \
	"__ia32_sys_reboot", "__x64_sys_reboot", "emulate_vsyscall", "ia32_sys_call", \
		"x32_sys_call", "x64_sys_call"

/* The copy of asm/unistd_64.h in tools/ hides the system's, and lacks these. */
#define __NR_clone 56
#define __NR_fsopen 430
#define __NR_fsconfig 431
#define __NR_fsmount 432
#define __NR_pidfd_open 434
#define __NR_openat2 437
#define __NR_map_shadow_stack 453

#endif /* __PERF_HIDDEN_PROBE_ARCH_X86_DEFS_H */
