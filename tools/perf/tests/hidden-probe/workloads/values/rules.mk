# SPDX-License-Identifier: GPL-2.0
VALUES_BUILDS := gcc-O2 gcc-O0 gcc-O2-m32 clang-O2 clang-O0
VALUES_GO := $(addprefix $(O)/values/,go go-current go-stripped go-stripped-current)
WORKLOADS += $(VALUES_BUILDS:%=$(O)/values/calls-%) $(VALUES_GO) \
	     $(addprefix $(O)/values/,globals globals-m32 strings clone.o)

# The name of a build is its compiler and its flags.
$(O)/values/calls-gcc-%: values_cc = $(if $(filter %-m32,$@),$(CC32),$(CC))
$(O)/values/calls-clang-%: values_cc = clang-22
$(O)/values/calls-%: values/calls.c
	$(values_cc) $(filter -%,$(subst -, -,$*)) $(filter-out -O2,$(CFLAGS)) -g -o $@ $<

# Debian keeps sys/sdt.h from -m32.
$(O)/values/globals $(O)/values/globals-m32: values_cc = $(if $(filter %-m32,$@),$(CC32),$(CC))
$(O)/values/globals $(O)/values/globals-m32: values/globals.c values/library.c
	$(values_cc) $(CFLAGS) -g -fPIC -shared -o $@.so values/library.c
	$(values_cc) $(CFLAGS) -g -pthread -fno-pie -no-pie \
		-idirafter /usr/include/x86_64-linux-gnu -o $@ $< $@.so

$(O)/values/strings: values/strings.c
	$(CC) $(CFLAGS) -g -o $@ $<

$(O)/values/clone.o: values/clone.c
	$(CC) $(CFLAGS) -g -ffunction-sections -fno-asynchronous-unwind-tables -c -o $@ $<

$(VALUES_GO): $(wildcard values/go/*)
	cd values/go && $(call go_build,-buildvcs=false $(if $(findstring stripped,$(@F)),-ldflags='-s -w') .)
