// SPDX-License-Identifier: GPL-2.0
/* A static function with the same name as one in copies.c. */
#define noinline __attribute__((__noinline__))

static volatile int sink;

void call_other_twin(int times);

static noinline void twin(void)
{
	sink += 2;
}

void call_other_twin(int times)
{
	while (times--)
		twin();
}
