// SPDX-License-Identifier: GPL-2.0
/* Calls each function once, with values that arguments.sh knows. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>

#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif
/* The compiler must have the value available, and cannot know it afterwards. */
#define USE(value) ({ __asm__ volatile("" : "+g"(value) : : "memory"); })

#define PAGE 4096
#define LONG_TEXT 5000

struct pair {
	int32_t x, y;
};

struct node {
	int32_t key;
	char tag[4];
	const char *label;
	struct node *next;
	unsigned int low : 3;
	int high : 7;
	union {
		struct pair at;
		uint64_t both;
	};
	int16_t grid[2][3];
};

struct big {
	int64_t words[3];
};

int32_t total = 1234;
char motto[] = "festina lente";

PROBED int sum_eight(int a, long b, short c, signed char d, unsigned int e, int f, int g, int h)
{
	return a + b + c + d + e + f + g + h;
}

PROBED int mixed(double scale, struct pair pair, struct big big, int64_t wide, int last)
{
	return scale * pair.x + pair.y + big.words[1] + wide + last;
}

PROBED struct big make_big(int seed)
{
	return (struct big){ { seed, seed, seed } };
}

PROBED struct node *walk(struct node *node)
{
	return node->next;
}

PROBED void use_strings(const char *text, const char *untouched, const char *null,
			const char *endless)
{
	USE(text);
	USE(untouched);
	USE(null);
	USE(endless);
}

PROBED int64_t negate(int64_t value)
{
	total++;
	return -value;
}

PROBED int use_locals(int base)
{
	int square = base * base;

	for (int round = 0; round < 1; round++) {
		USE(square);
		total += sum_eight(round, square, 0, 0, 0, 0, 0, 0) - square; /* the probed line */
		USE(round);
	}
	return square;
}

static inline __attribute__((always_inline)) void inlined(int amount)
{
	USE(amount);
	total += amount;
}

/* gcc makes a clone of it that takes two integers. */
static __attribute__((noinline)) int cloned(int factor, const struct pair *pair, int offset)
{
	return total += factor * pair->y + offset;
}

PROBED int forward(int (*function)(const char *), const char *text)
{
	return function(text);
}

PROBED void hit_usdt(int small, long wide, const char *text, const int16_t *array, long index)
{
	STAP_PROBE6(values, note, small, wide, text, array[index], 42, total);
}

int main(int argc, char **argv __attribute__((unused)))
{
	struct node tail = { .key = -2, .tag = { 'f', 'u', 'l', 'l' }, .label = motto };
	struct node head = { 1, "hd", NULL,	      &tail,
			     5, -9,   { { 30, 40 } }, { { 1, 2, 3 }, { 4, 5, -6 } } };
	char *pages =
		mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct node *first = &head;
	char hello[] = "hello";
	int64_t sum = 0;

	if (pages == MAP_FAILED)
		return 1;
	memset(pages, 'x', LONG_TEXT);

	sum += sum_eight(1, -2, -3, -4, 5, 6, 7, -8);
	sum += mixed(0.5, (struct pair){ 10, -20 }, (struct big){ { 1, 2, 3 } }, 1LL << 40, 77);
	sum += make_big(11).words[2];
	sum += walk(first)->key;
	use_strings(hello, pages + 3 * PAGE, NULL, pages);
	sum += negate(1LL << 33);
	hit_usdt(-7, -1000, hello, head.grid[1], argc + 1);
	sum += use_locals(argc + 8);
	inlined(argc + 20);
	inlined(argc + 30);
	sum += cloned(3, &head.at, argc + 40) + cloned(3, &tail.at, argc + 50);
	sum += forward(atoi, hello);
	return !sum;
}
