// SPDX-License-Identifier: GPL-2.0
/* C++ functions with internal linkage, which GCC's DWARF gives no mangled name. */
static volatile int total, call_count = 10;

namespace
{
struct Item {
	int weight;
};
} // namespace

static inline void add(int value)
{
	total = total + value;
}

static inline void add(const Item &item)
{
	total = total - item.weight;
}

template <typename Value> static inline bool scale(Value factor)
{
	total = total * factor;
	return true;
}

[[gnu::noinline]] void run(int count)
{
	auto first = [](int value) { total = total + value; };
	auto by_pointer = [](const char *text, unsigned long index) { total = text[index]; };
	auto second = [](int value) { total = total * value; };
	auto generic = [](const auto &value) { total = total ^ value; };
	void (decltype(first)::*volatile out_of_line)(int) const = &decltype(first)::operator();

	(first.*out_of_line)(1);
	scale(count);
	for (int i = 0; i < count; i++) {
		first(i);
		add(i);
		if (i < call_count / 2)
			by_pointer("abcde", i);
		if (i < call_count / 3)
			second(i);
		if (i < call_count / 5)
			generic(i);
		if (i < call_count - 3)
			add(Item{ i });
	}
}

int main()
{
	run(call_count);
}
