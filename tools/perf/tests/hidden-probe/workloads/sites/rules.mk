# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(addprefix $(O)/sites/,code-patterns code-patterns-fixed flow flow-fixed flow-clang flow-32 \
				     unwinds panics stack-growth stack-growth-current simple)

# A program that needs another library never gets the kernel's return probe.
$(O)/sites/code-patterns: sites/code-patterns.c sites/entries.S sites/exits.S sites/macros.inc
	$(CC) $(CFLAGS) -fPIE -pie -static-libgcc -o $@ $(filter-out %.inc,$^)

$(O)/sites/code-patterns-fixed: sites/code-patterns.c sites/entries.S sites/exits.S sites/macros.inc
	$(CC) $(CFLAGS) -no-pie -static-libgcc -o $@ $(filter-out %.inc,$^)

$(O)/sites/simple: sites/simple.c sites/simple.S sites/macros.inc
	$(CC) $(CFLAGS) -o $@ $(filter-out %.inc,$^)

$(O)/sites/flow: sites/flow.c
	$(CC) $(CFLAGS) -fcf-protection -o $@ $<

$(O)/sites/flow-fixed: sites/flow.c
	$(CC) $(CFLAGS) -fno-pie -no-pie -o $@ $<

$(O)/sites/flow-clang: sites/flow.c
	clang $(CFLAGS) -o $@ $<

$(O)/sites/flow-32: sites/flow.c
	$(CC32) $(CFLAGS) -fcf-protection -o $@ $<

$(O)/sites/unwinds: sites/unwinds.cpp
	$(CXX) $(CFLAGS) -pthread -o $@ $<

$(O)/sites/panics: sites/panics.rs
	MAKEFLAGS= rustc -O -o $@ $<

$(O)/sites/stack-growth $(O)/sites/stack-growth-current: sites/stack-growth.go
	$(call go_build,$<)

IDIOMS := $(addprefix $(O)/sites/idioms-,thunk thunk-inline split-stack)
WORKLOADS += $(IDIOMS) $(O)/sites/fibers $(O)/sites/restarts

$(O)/sites/idioms-thunk $(O)/sites/idioms-thunk-inline: $(O)/sites/idioms-%: sites/idioms.c
	$(CC) $(CFLAGS) -fcf-protection=none -mfunction-return=$* -mindirect-branch=$* -o $@ $<

# A GCC 16 from elsewhere may have no __morestack.
$(O)/sites/idioms-split-stack: sites/idioms.c
	/usr/bin/gcc $(CFLAGS) -fsplit-stack -o $@ $<

$(O)/sites/fibers $(O)/sites/restarts: $(O)/%: %.c
	$(CC) $(CFLAGS) -fcf-protection=none -pthread -o $@ $<
