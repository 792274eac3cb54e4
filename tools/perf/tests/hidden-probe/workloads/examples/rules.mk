# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(addprefix $(O)/examples/,app cart store-current)

$(O)/examples/app: examples/app.c
	$(CC) $(CFLAGS) -g -o $@ $<

$(O)/examples/cart: examples/cart.cpp
	$(CXX) $(CFLAGS) -g -o $@ $<

$(O)/examples/store-current: examples/store.go
	$(call go_build,$<)
