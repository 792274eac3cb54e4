# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(addprefix $(O)/groups/,requests requests-c++ requests-go-current)

$(O)/groups/requests: groups/requests.c
	$(CC) $(CFLAGS) -g -fcf-protection -pthread -o $@ $<

$(O)/groups/requests-c++: groups/requests.cpp
	$(CXX) $(CFLAGS) -g -o $@ $<

$(O)/groups/requests-go-current: groups/requests.go
	$(call go_build,$<)
