# SPDX-License-Identifier: GPL-2.0
ARGS_BUILDS := gcc-O2 gcc-O0 gcc-O2-m32 gcc-O0-m32 clang-O2 clang-O0 clang-O0-m32
WORKLOADS += $(ARGS_BUILDS:%=$(O)/args/values-%) $(O)/args/values-go \
	     $(O)/args/values-go-current $(O)/args/sweep

# The name of a build is its compiler and its flags. Debian keeps sys/sdt.h from -m32.
$(O)/args/values-gcc-%: args_cc = $(if $(filter %-m32,$@),$(CC32),$(CC))
$(O)/args/values-clang-%: args_cc = clang
$(O)/args/values-%: args/values.c
	$(args_cc) $(filter -%,$(subst -, -,$*)) $(filter-out -O2,$(CFLAGS)) -g \
		-idirafter /usr/include/x86_64-linux-gnu -o $@ $<

$(O)/args/values-go $(O)/args/values-go-current: args/values.go
	$(call go_build,$<)

$(O)/args/sweep: args/sweep.c
	$(CC) $(CFLAGS) -fcf-protection -pthread -o $@ $<
