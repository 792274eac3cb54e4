# SPDX-License-Identifier: GPL-2.0
SYMBOLS := $(O)/symbols

WORKLOADS += $(SYMBOLS)/expansion
$(SYMBOLS)/expansion: symbols/expansion.c
	$(CC) $(CFLAGS) -g -o $@ $<

SYMBOLS_FOLDED := $(addprefix $(SYMBOLS)/folded-,gcc lto nodebug lld lld-nodebug gold)
SYMBOLS_CLASSES := $(addprefix $(SYMBOLS)/classes-,gcc nodebug clang)
SYMBOLS_INDIRECT := $(addprefix $(SYMBOLS)/indirect-,cfi sections bolt)
SYMBOLS_VERSIONS := $(addprefix $(SYMBOLS)/versions-,plt got)
SYMBOLS_GO := $(foreach build,go go-stripped go-lld,$(SYMBOLS)/$(build) $(SYMBOLS)/$(build)-current)
SYMBOLS_HOSTS := $(addprefix $(SYMBOLS)/host-,unlinked origin tokens musl)
WORKLOADS += $(SYMBOLS_FOLDED) $(SYMBOLS_CLASSES) $(SYMBOLS_INDIRECT) $(SYMBOLS_VERSIONS) \
	     $(SYMBOLS_GO) $(SYMBOLS_HOSTS) $(SYMBOLS)/traits-v0 $(SYMBOLS)/traits-nodebug \
	     $(SYMBOLS)/libplugin.so

symbols_cc = $(CC)
symbols_cxx = $(CXX)
SYMBOLS_CLANG := clang-22 -std=gnu23 -fuse-ld=lld
SYMBOLS_ICF := -ffunction-sections -Wl,--icf=all

$(SYMBOLS)/folded-lto: symbols_flags = -flto
$(SYMBOLS)/%-nodebug: symbols_flags = -g0
$(SYMBOLS)/folded-lld $(SYMBOLS)/folded-lld-nodebug: symbols_cc = $(SYMBOLS_CLANG) $(SYMBOLS_ICF)
$(SYMBOLS)/folded-gold: symbols_cc = clang-22 -std=gnu23 -fuse-ld=gold $(SYMBOLS_ICF)
$(SYMBOLS_FOLDED): symbols/folded.c
	$(symbols_cc) $(CFLAGS) -g $(symbols_flags) -o $@ $<

$(SYMBOLS)/classes-gcc $(SYMBOLS)/classes-nodebug: symbols_cxx = $(CXX) -fno-devirtualize
$(SYMBOLS)/classes-clang: symbols_cxx = clang++ -std=c++20
$(SYMBOLS_CLASSES): symbols/classes.cpp
	$(symbols_cxx) $(CFLAGS) -g $(symbols_flags) -o $@ $<

$(SYMBOLS)/indirect-cfi: symbols_flags = -flto -fsanitize=cfi-icall -fno-sanitize-ignorelist
$(SYMBOLS)/indirect-sections: symbols_flags = -fbasic-block-sections=all
$(SYMBOLS)/indirect-cfi $(SYMBOLS)/indirect-sections: symbols/indirect.c
	$(SYMBOLS_CLANG) $(CFLAGS) $(symbols_flags) -o $@ $<

# The same fragments under the names that BOLT gives them.
$(SYMBOLS)/indirect-bolt: $(SYMBOLS)/indirect-sections
	objcopy --redefine-sym callee.__part.1=callee.warm --redefine-sym callee.__part.2=callee.cold.0 $< $@

$(SYMBOLS)/versions-got: symbols_flags = -fno-plt
$(SYMBOLS_VERSIONS): symbols/versions-user.c symbols/versions.c symbols/versions.map
	$(CC) $(CFLAGS) -g $(symbols_flags) -shared -fPIC -Wl,--version-script=symbols/versions.map \
		-o $@.so symbols/versions.c
	$(CC) $(CFLAGS) -o $@ $< $@.so

$(SYMBOLS)/traits-v0: symbols/traits.rs
	MAKEFLAGS= rustc -O -g --crate-name shop -C symbol-mangling-version=v0 -C link-dead-code -o $@ $<

# Debian's rustc links with GNU ld, which folds nothing itself.
$(SYMBOLS)/traits-nodebug: symbols/traits.rs
	MAKEFLAGS= /usr/bin/rustc -O --crate-name shop -o $@ $<

$(SYMBOLS)/go-stripped $(SYMBOLS)/go-stripped-current: symbols_flags = -ldflags='-s -w'
$(SYMBOLS)/go-lld $(SYMBOLS)/go-lld-current: symbols_flags = -buildmode=pie \
	-ldflags='-s -w -linkmode=external -extld=/usr/bin/gcc -extldflags=-fuse-ld=lld'
$(SYMBOLS_GO): symbols/generics.go
	CC=/usr/bin/gcc CGO_ENABLED=1 $(call go_build,$(symbols_flags) $<)

$(SYMBOLS)/libplugin.so: symbols/plugin.c
	$(CC) $(CFLAGS) -shared -fPIC -Wl,-soname,$(@F) -o $@ $<

SYMBOLS_PLUGIN := -Wl,--no-as-needed $(SYMBOLS)/libplugin.so
$(SYMBOLS)/host-origin: symbols_flags = $(SYMBOLS_PLUGIN) -Wl,-rpath,'$$ORIGIN/lib'
$(SYMBOLS)/host-tokens: symbols_flags = $(SYMBOLS_PLUGIN) -Wl,-rpath,'$${ORIGIN}/$$LIB/$$PLATFORM'
# Its dynamic linker is relative to the working directory, so that a test can use a private copy.
$(SYMBOLS)/host-musl: symbols_cc = REALGCC=/usr/bin/gcc musl-gcc -std=gnu2x
$(SYMBOLS)/host-musl: symbols_flags = -Wl,--dynamic-linker=lib/ld-musl-x86_64.so.1
$(SYMBOLS_HOSTS): symbols/host.c $(SYMBOLS)/libplugin.so
	$(symbols_cc) $(CFLAGS) -o $@ $< $(symbols_flags)
