# SPDX-License-Identifier: GPL-2.0
#
# Programs for the tests to probe. Each knows its own true count. They are built
# ahead, into $(O), since compiling under emulation is slow. Each directory adds
# its programs to WORKLOADS in its rules.mk.

O ?= $(CURDIR)/out
# Debian's own compiler, since a GCC 16 from elsewhere may have no 32-bit libgcc.
CC32 := /usr/bin/gcc -m32
GO_CURRENT ?= go
CFLAGS := -O2 -Wall -Wextra -Werror -D_GNU_SOURCE
# Debian's compilers add a build ID by default, and their libraries are in the loader's path.
override CC += -std=gnu23 -Wl,--build-id
GCC_RUNPATH := -Wl,-rpath,$(dir $(realpath $(shell $(CXX) -print-file-name=libstdc++.so)))
override CXX += -std=gnu++23 -Wl,--build-id $(GCC_RUNPATH)

# $(call go_build,ARGUMENTS): with the current Go if the target's name ends in -current.
go_build = GOCACHE=$(O)/go-cache GOTOOLCHAIN=local \
	   $(if $(filter %-current,$@),$(GO_CURRENT),go) build -o $@ $(1)

.DEFAULT_GOAL := all
.PHONY: all
.DELETE_ON_ERROR:

$(shell mkdir -p $(O) $(addprefix $(O)/,$(dir $(wildcard */rules.mk))))
include $(wildcard */rules.mk)

all: $(WORKLOADS)
