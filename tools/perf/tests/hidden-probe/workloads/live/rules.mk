# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(O)/live/probe-server $(O)/live/beta-offset

$(O)/live/probe-server: live/probe-server.c
	$(CC) $(CFLAGS) -o $@ $<

# For tracefs, which takes no names.
$(O)/live/beta-offset: $(O)/live/probe-server
	objdump -F --disassemble=beta $< | sed -n 's/.*<beta> (File Offset: \(.*\)):/\1/p' >$@
