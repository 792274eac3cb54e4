# SPDX-License-Identifier: GPL-2.0
SAFETY := backtrace copies-text no-fanotify red-zone shared-tail short-threads utf8 version
WORKLOADS += $(addprefix $(O)/safety/,$(SAFETY) version-2)

$(addprefix $(O)/safety/,$(SAFETY)): $(O)/%: %.c
	$(CC) $(CFLAGS) -pthread -o $@ $<

$(O)/safety/version-2: safety/version.c
	$(CC) $(CFLAGS) -DSECOND_VERSION -o $@ $<
