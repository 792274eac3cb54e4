# SPDX-License-Identifier: GPL-2.0
#
# The programs that the benchmark probes, built or copied into $(O). The real ones
# come from this machine and from the Debian 13 in $(PEERS).

CFLAGS := -O2 -g -Wall -Werror -fcf-protection -fno-omit-frame-pointer
LIB := usr/lib/x86_64-linux-gnu
COPIES := bash python3 libc.so.6 libsqlite3.so.0 libLLVM.so.19.1 llvm-as libLLVM.so rustc \
	  librustc_driver.so bash13 python13 libcrypto.so.3

# $(call needed,PROGRAM,LIBRARY): the file of a library whose name holds its version.
needed = $(shell ldd $(1) | awk '/$(2)/ { print $$3 }')

.PHONY: all
.DELETE_ON_ERROR:
all: $(addprefix $(O)/,hits marks huge requests floor cxx go rust gofmt lib $(COPIES))

# It takes its libraries, libc too, from the private copies beside it.
HITS = $(CC) $(CFLAGS) -D_GNU_SOURCE -rdynamic -pthread -Wl,--enable-new-dtags,-rpath,$(O) -o $@

# Given DWARF, perf probe would not find the functions written in assembly.
$(O)/hits: hits.c functions.S
	$(HITS) -g0 $^

# The same, with a USDT probe in each function.
$(O)/marks: hits.c functions.S
	$(HITS) -g0 -DMARKS $^

# Over 100 MB, nearly all of it DWARF: every type of the C++ library, in many units.
$(O)/huge: $(O)/types.o hits.c
	$(HITS) $(foreach i,$(shell seq 200),$<) hits.c -lstdc++

$(O)/types.o:
	echo '#include <bits/stdc++.h>' | \
		$(CXX) -std=c++23 -g -fno-eliminate-unused-debug-types -xc++ -c -o $@ -

# The system's headers may be older than multi links.
$(O)/floor: floor.c
	$(CC) $(CFLAGS) -iquote $(O)/../stock/tools/include/uapi -o $@ $<

$(O)/requests: requests.c
	$(CC) $(CFLAGS) -o $@ $<

$(O)/cxx: cxx.cc
	$(CXX) $(CFLAGS) -o $@ $<

$(O)/go: go.go
	go build -o $@ $<

# The installed one is stripped, and the peers need symbols.
$(O)/gofmt:
	go build -o $@ cmd/gofmt

$(O)/rust: rust.rs
	MAKEFLAGS= rustc -O -g -o $@ $<

# Debian 13's Python looks for its modules beside itself.
$(O)/lib:
	ln -sfn $(PEERS)/usr/lib $@

$(O)/bash: /bin/bash
$(O)/python3: /usr/bin/python3
$(O)/libc.so.6: /$(LIB)/libc.so.6
$(O)/libsqlite3.so.0: /$(LIB)/libsqlite3.so.0
$(O)/libLLVM.so.19.1: /$(LIB)/libLLVM.so.19.1
$(O)/llvm-as: /usr/bin/llvm-as
$(O)/libLLVM.so: $(call needed,/usr/bin/llvm-as,libLLVM)
$(O)/rustc: /usr/bin/rustc
$(O)/librustc_driver.so: $(call needed,/usr/bin/rustc,librustc_driver)
$(O)/bash13: $(PEERS)/usr/bin/bash
$(O)/python13: $(PEERS)/usr/bin/python3
$(O)/libcrypto.so.3: $(PEERS)/$(LIB)/libcrypto.so.3
$(addprefix $(O)/,$(COPIES)):
	cp $< $@
