# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(O)/kernel/syscalls $(O)/kernel/vmlinux $(O)/kernel/inline-instances.o
WORKLOADS += $(O)/kernel/tracing-links

$(O)/kernel/tracing-links: kernel/tracing-links.c
	$(CC) $(CFLAGS) -o $@ $<

$(O)/kernel/syscalls: kernel/syscalls.c
	$(CC) $(CFLAGS) -pthread -o $@ $<

$(O)/kernel/vmlinux: kernel/vmlinux.c
	cp $< $@.c
	$(CC) $(CFLAGS) -g -fcf-protection=none -nostdlib -static -Wl,--build-id=none,-e,vfs_read \
		-o $@ $<

$(O)/kernel/inline-instances.o: kernel/inline-instances.c
	$(CC) $(CFLAGS) -g -fcf-protection=none -ffunction-sections -fno-asynchronous-unwind-tables \
		-c -o $@ $<
