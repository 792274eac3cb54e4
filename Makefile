# SPDX-License-Identifier: GPL-2.0
#
# Builds perf from its stock sources, this repository's files and patches/.
# docs/development.md describes the targets.
#
#   LINUX=DIR        take perf's sources from a 7.3 tree, not from Debian's package
#   CC=... CXX=...   the commands for GCC 16, if gcc and g++ are another version
#   PERF_FLAGS=...   more variables for perf's own build

JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
DEBIAN ?= 12 13
export JOBS LINUX PERF_FLAGS PREFIX DESTDIR
# These are regular expressions, so a $ in them is not make's.
$(foreach name,ONLY CASES ROWS CELLS,$(eval override export $(name) := $$(value $(name))))
MAKEFLAGS += --no-print-directory

.PHONY: all packages demo test soak differential fuzz bench install deb export check-builds \
	check-fresh kernels tree workloads patches compile_commands.json lint format clean

all:
	@scripts/build.sh

packages:
	@scripts/packages.sh

demo:
	@scripts/packages.sh build
	@scripts/build.sh
	@scripts/demo.sh

test: packages
	@$(MAKE) -j3 compile_commands.json workloads kernels
	@scripts/test.py "$$ONLY"

soak:
	@KILL_ROUNDS=1000 $(MAKE) test ONLY='^host: faults' CASES=test_signals_

differential:
	@scripts/packages.sh build test differential
	@[ -n "$(PERF)" ] || scripts/build.sh
	@scripts/differential.sh $(DIFFERENTIAL_FLAGS) "$$CELLS"

fuzz:
	@scripts/packages.sh build fuzz
	@scripts/build.sh
	@scripts/fuzz.sh $(FUZZ)

bench:
	@scripts/packages.sh build guest bench >&2
	@scripts/build.sh
	@bench/run.sh $(BENCH_FLAGS) "$$ROWS"

install:
	@scripts/packages.sh build manual
	@scripts/install.sh

deb:
	@scripts/packages.sh build manual deb
	@scripts/deb.sh

export: tree
	@scripts/export.sh

check-builds: export
	@scripts/check-builds.sh

check-fresh:
	@scripts/packages.sh fresh
	@for release in $(DEBIAN); do scripts/fresh.sh $$release || exit; done

kernels:
	@for kernel in 6.1 6.12 newest; do scripts/guest/kernel.sh $$kernel >/dev/null || exit; done

tree:
	@scripts/tree.sh

workloads:
	@scripts/workloads.sh

patches:
	@scripts/refresh-patches.sh $(PATCH)

compile_commands.json: all
	@scripts/compile-commands.py

lint: compile_commands.json
	@scripts/lint.sh $(FILES)

format: tree
	@scripts/lint.sh --format $(FILES)

clean:
	rm -rf build compile_commands.json
