# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(O)/glob-rows/steps

$(O)/glob-rows/steps: glob-rows/steps.c
	$(CC) $(CFLAGS) -g -o $@ $<
