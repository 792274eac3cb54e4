// SPDX-License-Identifier: GPL-2.0
/* Calls a function from a method, a template and a lambda. */

static volatile int total;

namespace store
{
[[gnu::noipa]] void leaf(int size)
{
	total = total + size;
}

template <typename T> struct Table {
	[[gnu::noipa]] void insert(T size)
	{
		leaf(size);
	}
};
} // namespace store

int main()
{
	store::Table<int>{}.insert(1);
	[]() __attribute__((noipa)) { store::leaf(2); }();
	return 0;
}
