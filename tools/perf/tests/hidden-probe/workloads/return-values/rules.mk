# SPDX-License-Identifier: GPL-2.0
RETURN_VALUES := $(O)/return-values
WORKLOADS += $(addprefix $(RETURN_VALUES)/,calls calls-m32 types-gcc types-libcxx go)

# The first instruction of a function may then be a jump, which is its return site too.
$(RETURN_VALUES)/calls: return-values/calls.c
	$(CC) $(CFLAGS) -g -pthread -fcf-protection=none -o $@ $<

$(RETURN_VALUES)/calls-m32: return-values/calls.c
	$(CC32) $(CFLAGS) -g -pthread -o $@ $<

$(RETURN_VALUES)/types-gcc: return-values/types.cpp
	$(CXX) $(CFLAGS) -g -o $@ $<

$(RETURN_VALUES)/types-libcxx: return-values/types.cpp
	clang++ -std=gnu++2b -stdlib=libc++ $(CFLAGS) -g -o $@ $<

$(RETURN_VALUES)/go: return-values/goroutines.go
	$(call go_build,$<)
