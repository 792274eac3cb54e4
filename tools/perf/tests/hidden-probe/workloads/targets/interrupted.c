// SPDX-License-Identifier: GPL-2.0
/*
 * A signal interrupts the leaf function work(), and its handler calls work() on
 * a stack that lies higher. marked() starts with a USDT site that has a semaphore.
 */
#define _SDT_HAS_SEMAPHORES 1

#include <signal.h>
#include <stdio.h>
#include <sys/sdt.h>
#include <sys/time.h>

__attribute__((section(".probes"))) unsigned short interrupted_mark_semaphore;

static volatile sig_atomic_t handled;

void work(int wait);
void marked(void);

__attribute__((noipa)) void work(int wait)
{
	while (wait && !handled)
		;
	/* Somewhere for the entry probe to move to. */
	__asm__ volatile("jmp 1f; 1:");
}

__attribute__((noipa)) void marked(void)
{
	STAP_PROBE(interrupted, mark);
}

static void handle_signal(int signal __attribute__((unused)))
{
	work(0);
	handled = 1;
}

int main(void)
{
	char signal_stack[1 << 16];
	stack_t stack = { .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) };
	struct sigaction action = { .sa_handler = handle_signal, .sa_flags = SA_ONSTACK };
	struct itimerval once = { .it_value.tv_usec = 30000 };

	if (sigaltstack(&stack, NULL) || sigaction(SIGVTALRM, &action, NULL) ||
	    setitimer(ITIMER_VIRTUAL, &once, NULL))
		return 1;
	work(1);
	marked();
	puts("unharmed");
	return 0;
}
