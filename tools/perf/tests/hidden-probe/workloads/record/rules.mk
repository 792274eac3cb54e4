# SPDX-License-Identifier: GPL-2.0
WORKLOADS += $(addprefix $(O)/record/,chains chains-32)

# At fixed addresses, so that the samples of two runs can be compared.
CHAINS_FLAGS := -g -no-pie -fno-pie -fcf-protection

$(O)/record/chains: record/chains.c
	$(CC) $(CFLAGS) $(CHAINS_FLAGS) -o $@ $<

$(O)/record/chains-32: record/chains.c
	$(CC32) $(CFLAGS) $(CHAINS_FLAGS) -o $@ $<
