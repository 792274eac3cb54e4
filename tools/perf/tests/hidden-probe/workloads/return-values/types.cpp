// SPDX-License-Identifier: GPL-2.0
/* Parameters and results of the types that need no cast, and calls that throw. */
#include <string>
#include <string_view>

#define PROBED [[gnu::noinline]]

enum class Color {
	Red = -1,
	Green = 1,
	Blue = 2
};

struct Settings {
	double ratio;
	float scale;
	unsigned int mask;
	short levels[3];
	const char *names[2];
};

volatile long sink;

PROBED Color pick_color(Color color, bool is_bright, unsigned long size)
{
	sink = size + is_bright;
	return Color(int(color) + 3);
}

PROBED void apply_settings(const Settings *settings)
{
	sink = settings->mask;
}

PROBED std::string join_text(const std::string &left, std::string_view right)
{
	std::string text = left;

	return text.append(right);
}

PROBED std::string_view get_prefix(std::string_view text)
{
	return { text.data(), text.size() / 2 };
}

PROBED int throw_if_odd(int number)
{
	if (number % 2)
		throw number;
	return number;
}

int main(int argc, char **)
{
	static const Settings values = { 0.1, -2.5f, 4000000000, { 1, -2, 3 }, { "one", "two" } };

	sink = int(pick_color(Color(-argc), argc, -argc));
	sink = int(pick_color(Color(argc), !argc, argc));
	apply_settings(&values);
	sink = join_text("ab", std::string_view("cdef", 1 + argc)).size();
	sink = join_text("longer than any inline buffer", std::string_view("=!", argc)).size();
	sink = get_prefix(std::string_view("prefix", 5 + argc)).size();
	for (int number = argc; number <= 4; number++) {
		try {
			sink = throw_if_odd(number);
		} catch (int) {
		}
	}
}
