// SPDX-License-Identifier: GPL-2.0
/* C++ names. main() determines the call counts. */
#define KEEP __attribute__((__noinline__))

volatile int sink;

namespace ns
{
KEEP void f(int a)
{
	sink = a;
}
KEEP void f(int a, char b)
{
	sink = a + b;
}
KEEP void f(const char *s)
{
	sink = *s;
}
KEEP void f_longer()
{
	sink = 4;
}
template <typename T> KEEP T twice(T a)
{
	sink = sizeof(T);
	return a + a;
}
static inline __attribute__((__always_inline__)) void tiny()
{
	sink = 9;
}

struct Shape {
	KEEP Shape()
	{
		sink = 5;
	}
	KEEP virtual ~Shape()
	{
		sink = 6;
	}
	KEEP int area() const
	{
		return sink;
	}
	KEEP int side() const
	{
		return sink + 1;
	}
	KEEP int side()
	{
		return sink + 2;
	}
	KEEP bool operator<(const Shape &) const
	{
		return sink > 1;
	}
	__attribute__((__always_inline__)) void touch()
	{
		sink = 7;
	}
};
} // namespace ns

namespace
{
KEEP void hidden()
{
	sink = 8;
}
} // namespace

int main()
{
	volatile int ten = 10;

	for (int i = 0; i < ten; i++) {
		ns::Shape *volatile shape = new ns::Shape;

		ns::f(i);
		ns::f(i, 'a');
		ns::f(i, 'b');
		ns::f("text");
		ns::f_longer();
		sink = ns::twice(i);
		sink = ns::twice(1.0 * i);
		sink = shape->area();
		sink = shape->side() + static_cast<const ns::Shape *>(shape)->side();
		sink = *shape < *shape;
		shape->touch();
		ns::tiny();
		hidden();
		delete shape;
	}
}
