// SPDX-License-Identifier: GPL-2.0
/* A library in which the old version of each function passes its calls to the new one. */
static volatile int sink;

#define VERSIONS(name) \
	__asm__(".symver " #name "_old, " #name "@V1; .symver " #name "_new, " #name "@@V2")

[[gnu::noinline]] int direct_new(int n, int flags)
{
	return sink += n + flags;
}

int direct_old(int n)
{
	return direct_new(n, 1) + 1;
}

/* It is exported, so the call goes through the PLT or the GOT. */
int exported_new(int n, int flags)
{
	return sink += n - flags;
}

int exported_old(int n)
{
	return exported_new(n, 2);
}

[[gnu::visibility("protected")]] int inlined_new(int n, int flags)
{
	return sink += n * flags;
}

int inlined_old(int n)
{
	return n % 2 ? inlined_new(n, 3) : 0;
}

[[gnu::noinline]] int checked_new(int n, int flags)
{
	return sink += n ^ flags;
}

int checked_old(int n)
{
	return n % 2 ? checked_new(n, 4) : 0;
}

[[gnu::noinline]] int unused_new(int n, int flags)
{
	return sink += n | flags;
}

int unused_old(int n)
{
	return n % 2 ? unused_new(n, 5) : 0;
}

VERSIONS(unused);
VERSIONS(direct);
VERSIONS(exported);
VERSIONS(inlined);
VERSIONS(checked);
