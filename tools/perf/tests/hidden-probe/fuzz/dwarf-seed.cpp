// SPDX-License-Identifier: GPL-2.0
/* The source of the seeds of the target dwarf. Each function named "step" is inlined. */
void consume(int value);

static inline void step(volatile int *counter)
{
	do
		consume(*counter);
	while (*counter);
}

void run(volatile int *counter, int count)
{
	auto lambda = [=](const auto &value) { step(counter + value); };

	for (int i = 0; i < count; i++) {
		switch (*counter) {
		case 1:
			step(counter);
			break;
		case 2:
			lambda(i);
			break;
		case 3:
			consume(i);
			break;
		case 4:
			*counter = i;
			break;
		case 5:
			return;
		}
	}
}
