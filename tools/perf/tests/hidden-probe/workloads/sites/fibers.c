// SPDX-License-Identifier: GPL-2.0
/* A fiber calls step() ten times. Each call returns on another thread, through a tail call. */
#include <err.h>
#include <pthread.h>
#include <ucontext.h>

constexpr int CALL_COUNT = 10;

static ucontext_t scheduler, fiber;
static char fiber_stack[65536];

[[gnu::noipa]] static int finish(int value)
{
	return value + 1;
}

[[gnu::noipa]] static int step(int value)
{
	swapcontext(&fiber, &scheduler);
	return finish(value);
}

static void run_fiber(void)
{
	for (int i = 0; i < CALL_COUNT; i++)
		finish(step(i));
}

static void *resume_fiber(void *)
{
	swapcontext(&scheduler, &fiber);
	return nullptr;
}

int main(void)
{
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = fiber_stack, .ss_size = sizeof(fiber_stack) };
	fiber.uc_link = &scheduler;
	makecontext(&fiber, run_fiber, 0);
	for (int i = 0; i <= CALL_COUNT; i++) {
		pthread_t thread;

		if (pthread_create(&thread, nullptr, resume_fiber, nullptr) ||
		    pthread_join(thread, nullptr))
			errx(1, "cannot run a thread");
	}
	return 0;
}
