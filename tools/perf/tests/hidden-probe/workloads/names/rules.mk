# SPDX-License-Identifier: GPL-2.0
NAMES := $(O)/names

NAMES_BUILDS := gcc clang lld lto nopie 32 dwarf4 O0 compressed nodebug
NAMES_GO := $(foreach build,go go-stripped go-pie,$(NAMES)/$(build) $(NAMES)/$(build)-current)
WORKLOADS += $(addprefix $(NAMES)/copies-,$(NAMES_BUILDS)) $(NAMES)/cxx-gcc $(NAMES)/cxx-clang $(NAMES)/cxx-O0 \
	     $(NAMES)/rust-legacy $(NAMES)/rust-v0 $(NAMES_GO) \
	     $(NAMES)/lib/libnames.so.1 $(NAMES)/user $(NAMES)/user-rpath $(NAMES)/strings $(NAMES)/usdt

names_cc = $(CC)
names_cxx = $(CXX)
$(NAMES)/copies-clang $(NAMES)/copies-lld: names_cc = clang
$(NAMES)/copies-lld: names_flags = -fuse-ld=lld -ffunction-sections -Wl,--gc-sections
$(NAMES)/copies-lto: names_flags = -flto
$(NAMES)/copies-nopie: names_flags = -fno-pie -no-pie
$(NAMES)/copies-32: names_cc = $(CC32)
$(NAMES)/copies-dwarf4: names_flags = -gdwarf-4
$(NAMES)/copies-O0 $(NAMES)/cxx-O0: names_flags = -O0
$(NAMES)/copies-compressed: names_flags = -gz
$(NAMES)/copies-nodebug: names_flags = -g0
$(NAMES)/cxx-clang: names_cxx = clang++

$(NAMES)/copies-%: names/copies.c names/twin.c
	$(names_cc) $(CFLAGS) -g $(names_flags) -o $@ $^

$(NAMES)/cxx-%: names/cxx.cpp
	$(names_cxx) $(CFLAGS) -g $(names_flags) -o $@ $<

$(NAMES)/rust-v0: names_flags = -C symbol-mangling-version=v0
$(NAMES)/rust-%: names/rust.rs
	MAKEFLAGS= rustc -O -g --crate-name shop $(names_flags) -o $@ $<

$(NAMES)/go-stripped $(NAMES)/go-stripped-current: names_flags = -ldflags='-s -w'
$(NAMES)/go-pie $(NAMES)/go-pie-current: names_flags = -buildmode=pie -ldflags='-s -w'
$(NAMES_GO): names/main.go
	$(call go_build,$(names_flags) $<)

$(NAMES)/lib/libnames.so.1: names/library.c names/library.map
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -shared -fPIC -Wl,-soname,$(@F),--version-script=names/library.map -o $@ $<

$(NAMES)/user-rpath: names_flags = -Wl,-rpath,'$$ORIGIN/lib'
$(NAMES)/user $(NAMES)/user-rpath: names/user.c $(NAMES)/lib/libnames.so.1
	$(CC) $(CFLAGS) $(names_flags) -o $@ $^

$(NAMES)/strings $(NAMES)/usdt: $(NAMES)/%: names/%.c
	$(CC) $(CFLAGS) -fno-builtin -o $@ $<

# The test harness of an empty crate: a Rust program with none of this project's code.
WORKLOADS += $(NAMES)/rust-harness
$(NAMES)/rust-harness:
	MAKEFLAGS= rustc --test -O -o $@ - </dev/null
	strip --strip-debug $@

# The installed gofmt has no symbols for gdb.
WORKLOADS += $(NAMES)/gofmt $(NAMES)/gofmt-current
$(NAMES)/gofmt $(NAMES)/gofmt-current:
	$(call go_build,cmd/gofmt)
