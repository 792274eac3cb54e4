// SPDX-License-Identifier: GPL-2.0
// Stands for "./cart" in the manual. It calls add(int) 30 times, and add(const char *) 7 times.

namespace shop
{
class Cart
{
	int total = 0;

public:
	[[gnu::noipa]] void add(int price)
	{
		total += price;
	}

	[[gnu::noipa]] void add(const char *name)
	{
		total += name[0];
	}
};
} // namespace shop

int main()
{
	shop::Cart cart;

	for (int price = 0; price < 30; price++)
		cart.add(price);
	for (int i = 0; i < 7; i++)
		cart.add("gift");
}
