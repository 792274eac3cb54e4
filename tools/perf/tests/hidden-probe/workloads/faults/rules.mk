# SPDX-License-Identifier: GPL-2.0
LAYOUTS := $(addprefix $(O)/faults/,writable relocated relocated-old lld lld-separate)
WORKLOADS += $(LAYOUTS)

layout_cc = $(CC)
$(O)/faults/writable: layout_flags = -DWRITABLE -Wl,--no-warn-rwx-segments
$(O)/faults/relocated $(O)/faults/relocated-old: layout_cc = $(CC32)
$(O)/faults/relocated: layout_flags = -fno-pic -pie -Wl,-z,notext
$(O)/faults/relocated-old: layout_flags = -fno-pic -pie -Wl,-z,notext,--disable-new-dtags
$(O)/faults/lld $(O)/faults/lld-separate: layout_cc = clang -fuse-ld=lld
$(O)/faults/lld-separate: layout_flags = -Wl,-z,separate-loadable-segments

$(LAYOUTS): faults/layouts.c
	$(layout_cc) $(CFLAGS) $(layout_flags) -o $@ $<
