// SPDX-License-Identifier: GPL-2.0
/* Calls each of two functions with non-ASCII names once. */

[[gnu::noipa]] static int größe(int value)
{
	return value + 1;
}

[[gnu::noipa]] static int 日本(int value)
{
	return value + 1;
}

int main(void)
{
	return größe(-1) + 日本(-1);
}
