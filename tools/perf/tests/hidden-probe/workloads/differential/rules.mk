# SPDX-License-Identifier: GPL-2.0
#
# The programs for the slice of the differential suite that shell/hidden-probe/differential.sh runs.

WORKLOADS += $(O)/differential/stamp

# The suite selects its own flags, so it gets the compilers without this Makefile's.
$(O)/differential/stamp: $(wildcard ../differential/*.* ../differential/*/*)
	CC='$(filter-out -std=% -Wl%,$(CC))' CXX='$(filter-out -std=% -Wl%,$(CXX))' \
		GO_CURRENT=$(GO_CURRENT) GOCACHE=$(O)/go-cache \
		../differential/main.py --build-only --slice --cache $(@D)
	touch $@
