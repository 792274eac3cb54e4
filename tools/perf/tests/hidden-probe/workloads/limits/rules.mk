# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(O)/limits/sizes

$(O)/limits/sizes: limits/sizes.c
	$(CC) $(CFLAGS) -pthread -o $@ $<
