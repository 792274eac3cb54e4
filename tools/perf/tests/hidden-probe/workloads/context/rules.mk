# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(addprefix $(O)/context/,nesting nesting-go-current)

$(O)/context/nesting: context/nesting.cpp
	$(CXX) $(CFLAGS) -g -pthread -static-libstdc++ -o $@ $<

$(O)/context/nesting-go-current: context/nesting.go
	$(call go_build,$<)
