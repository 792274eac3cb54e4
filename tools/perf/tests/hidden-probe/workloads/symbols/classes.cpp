// SPDX-License-Identifier: GPL-2.0
// Thunks, destructor variants and spellings. main() determines the call counts.
#include <string>
#include <unistd.h>

static volatile int sink;

struct First {
	virtual ~First() = default;
};

struct Second {
	virtual int small(int n) = 0;
	virtual int large(int n) = 0;
	virtual Second *self() = 0;
};

struct Both : First, Second {
	int small(int n) override;
	[[gnu::noinline]] int large(int n) override;
	Both *self() override;
	int value = 3;
};

// The compiler copies this body into the thunk.
int Both::small(int n)
{
	return value + n;
}

int Both::large(int n)
{
	return getpid() + value + n;
}

Both *Both::self()
{
	sink = 1;
	return this;
}

// The variants of its destructor call each other, once for each node.
struct Node {
	virtual ~Node();
	Node *next = nullptr;
};

[[gnu::noinline]] Node::~Node()
{
	delete next;
}

namespace app
{
[[gnu::noinline]] std::string label(int n)
{
	return std::string(n, 'x');
}

[[gnu::noinline]] int measure(const std::string &text)
{
	return sink + text.size();
}

template <typename T> [[gnu::noinline]] T convert(int n)
{
	return T(sink + n);
}

namespace
{
[[gnu::noinline]] void hidden()
{
	sink = 2;
}
} // namespace

inline namespace current
{
[[gnu::noinline]] void versioned()
{
	sink = 3;
}
} // namespace current

namespace v1
{
[[gnu::noinline]] void versioned()
{
	sink = 4;
}

[[gnu::noinline]] void retired()
{
	sink = 5;
}
} // namespace v1
} // namespace app

int main()
{
	Both object;
	Second *volatile second = &object;
	Both *volatile direct = &object;
	Node *volatile list = nullptr;

	for (int i = 0; i < 100; i++)
		sink = second->small(i) + second->large(i) + !second->self();
	for (int i = 0; i < 7; i++) {
		Node *node = new Node;

		node->next = list;
		list = node;
		sink = direct->small(i) + direct->large(i) + !direct->self();
		sink = app::measure(app::label(i)) + app::convert<char>(i) + app::convert<long>(i);
		app::hidden();
		app::versioned();
	}
	app::v1::versioned();
	app::v1::retired();
	delete list;
	return 0;
}
