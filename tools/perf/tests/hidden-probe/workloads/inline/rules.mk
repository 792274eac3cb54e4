# SPDX-License-Identifier: GPL-2.0
INLINE := $(O)/inline

INLINE_BUILDS := gcc gcc-Os gcc-O0 gcc-lto gccdebian-dwarf4 clang clang-Os clang-lto-dwarf4
INLINE_SPLIT_BUILDS := gcc gcc-dwarf4 clang clang-dwarf4
WORKLOADS += $(addprefix $(INLINE)/calls-,$(INLINE_BUILDS)) \
	     $(foreach build,$(INLINE_SPLIT_BUILDS),$(INLINE)/split-$(build)/calls) \
	     $(addprefix $(INLINE)/,lambdas-gcc lambdas-clang closures-legacy closures-v0) \
	     $(addprefix $(INLINE)/,moved-clang moved-gcc moved-gcc-Os spill)

# The words of the target's stem select the compiler and its options.
inline_words = $(subst -, ,$*)
inline_cc = $(if $(filter clang,$(inline_words)),clang-22,$(if \
	    $(filter gccdebian,$(inline_words)),/usr/bin/gcc,$(firstword $(CC))))
inline_flags = $(CFLAGS) -g $(addprefix -,$(filter O%,$(inline_words))) \
	       $(if $(filter dwarf4,$(inline_words)),-gdwarf-4) \
	       $(if $(filter lto,$(inline_words)),-flto)

$(INLINE)/calls-clang-lto-dwarf4: inline_flags += -fuse-ld=lld-22
$(INLINE)/calls-%: inline/calls.c inline/other.c
	$(inline_cc) $(inline_flags) -Wl,--build-id -o $@ $^

$(INLINE)/moved-%: inline/moved.c
	$(inline_cc) $(inline_flags) -std=gnu23 -o $@ $<

$(INLINE)/spill: inline/spill.go
	$(call go_build,$<)

# The compilation directory is recorded as ".", so that a test can move the files.
$(INLINE)/split-%/calls: inline/calls.c inline/other.c
	mkdir -p $(@D)
	cd $(@D) && $(inline_cc) $(inline_flags) -gsplit-dwarf -fdebug-prefix-map=$$PWD=. \
		-c $(abspath $^) && $(inline_cc) calls.o other.o -o calls

$(INLINE)/lambdas-gcc: inline/lambdas.cpp
	$(CXX) $(CFLAGS) -g -o $@ $<

$(INLINE)/lambdas-clang: inline/lambdas.cpp
	clang++-22 $(CFLAGS) -g -o $@ $<

$(INLINE)/closures-v0: inline_rust_flags = -C symbol-mangling-version=v0
$(INLINE)/closures-%: inline/closures.rs
	MAKEFLAGS= rustc --edition 2021 -O -g $(inline_rust_flags) -o $@ $<
