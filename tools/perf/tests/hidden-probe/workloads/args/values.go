// SPDX-License-Identifier: GPL-2.0

// Calls each function once, with values that arguments.sh knows.
package main

import (
	"os"
	"strings"
)

type account struct {
	id    int32
	owner string
}

//go:noinline
func greet(count int, name string, who *account, last int8) int {
	return count + len(name) + int(who.id) + int(last)
}

//go:noinline
func prefix(text string) string {
	return text[:3]
}

func main() {
	// Made at run time, so that it is paged in. No NUL ends its parts.
	text := strings.Repeat("gopher", len(os.Args)+1)
	if greet(3, text[:6], &account{-12, text[2:5]}, -1) != -4 || prefix(text) != "gop" {
		os.Exit(1)
	}
}
