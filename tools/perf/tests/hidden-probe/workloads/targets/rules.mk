# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(addprefix $(O)/targets/,calls calls-asan interrupted sleeps sleeps-c++ sleeps-go \
				       sleeps-go-current)

$(O)/targets/calls: targets/calls.c
	$(CC) $(CFLAGS) -fcf-protection -pthread -o $@ $<

$(O)/targets/calls-asan: targets/calls.c
	$(CC) $(CFLAGS) -fsanitize=address,undefined $(GCC_RUNPATH) -pthread -o $@ $<

$(O)/targets/interrupted: targets/interrupted.c
	$(CC) $(CFLAGS) -fcf-protection -o $@ $<

$(O)/targets/sleeps: targets/sleeps.c
	$(CC) $(CFLAGS) -pthread -o $@ $<

$(O)/targets/sleeps-c++: targets/sleeps.cpp
	$(CXX) $(CFLAGS) -o $@ $<

$(O)/targets/sleeps-go $(O)/targets/sleeps-go-current: targets/sleeps.go
	$(call go_build,$<)
