// SPDX-License-Identifier: GPL-2.0
// Like "sleeps mix", with an exception through sleep_ms() before each of the first ten calls.
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <thread>

using namespace std::chrono;

namespace timer
{
__attribute__((noipa)) void sleep_ms(int ms)
{
	if (ms < 0)
		throw std::runtime_error("ms is negative");
	std::this_thread::sleep_for(milliseconds(ms));
}
} // namespace timer

int main()
{
	for (int i = 0; i < 50; i++) {
		try {
			if (i < 10)
				timer::sleep_ms(-1);
		} catch (const std::runtime_error &) {
			std::this_thread::sleep_for(milliseconds(5));
		}
		auto start = steady_clock::now();

		timer::sleep_ms(i < 20 ? 1 : i < 48 ? 10 : 100);
		printf("%ld\n", duration_cast<nanoseconds>(steady_clock::now() - start).count());
	}
}
