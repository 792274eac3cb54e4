// SPDX-License-Identifier: GPL-2.0
/* Reaches shop:sale 20 times from two sites, and shop:guarded 10 times if its semaphore is set. */
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#define SEMAPHORE(name) volatile unsigned short name __attribute__((__section__(".probes")))

SEMAPHORE(shop_sale_semaphore);
SEMAPHORE(shop_guarded_semaphore);
SEMAPHORE(shop_open_semaphore);
SEMAPHORE(bank_open_semaphore);

int main(void)
{
	STAP_PROBE(shop, open);
	STAP_PROBE(bank, open);
	for (int i = 0; i < 10; i++) {
		STAP_PROBE1(shop, sale, i);
		if (shop_guarded_semaphore)
			STAP_PROBE(shop, guarded);
		STAP_PROBE1(shop, sale, -i);
	}
	return 0;
}
