# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(addprefix $(O)/stacks/,paths paths-no-fp paths-32 paths-c++ paths-go-current \
				      first.so other.so log-malloc.so)

STACKS_CFLAGS := $(CFLAGS) -g -fno-optimize-sibling-calls -pthread

$(O)/stacks/paths: stacks/paths.c
	$(CC) $(STACKS_CFLAGS) -fno-omit-frame-pointer -fcf-protection -o $@ $<

$(O)/stacks/paths-no-fp: stacks/paths.c
	$(CC) $(STACKS_CFLAGS) -fomit-frame-pointer -o $@ $<

$(O)/stacks/paths-32: stacks/paths.c
	$(CC32) -std=gnu2x -idirafter /usr/include/$(shell /usr/bin/gcc -print-multiarch) $(STACKS_CFLAGS) -fno-omit-frame-pointer -o $@ $<

$(O)/stacks/paths-c++: stacks/paths.cpp
	$(CXX) $(STACKS_CFLAGS) -fno-omit-frame-pointer -o $@ $<

$(O)/stacks/paths-go-current: stacks/paths.go
	$(call go_build,-ldflags=-s $<)

$(O)/stacks/first.so $(O)/stacks/other.so: $(O)/stacks/%.so: stacks/plugin.c
	$(CC) $(STACKS_CFLAGS) -fno-omit-frame-pointer -shared -fPIC -DCALLER=$*_plugin -o $@ $<

$(O)/stacks/log-malloc.so: stacks/log-malloc.c
	$(CC) $(CFLAGS) -shared -fPIC -o $@ $<
