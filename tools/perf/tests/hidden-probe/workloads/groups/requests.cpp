// SPDX-License-Identifier: GPL-2.0
// Calls handle_request() for each size from 1 to 30. Each multiple of 3 throws.

extern "C" [[gnu::noipa]] int handle_request(int kind, int size)
{
	if (!kind)
		throw size;
	return size;
}

int main()
{
	int caught = 0;

	for (int size = 1; size <= 30; size++) {
		try {
			handle_request(size % 3, size);
		} catch (int) {
			caught++;
		}
	}
	return caught != 10;
}
