// SPDX-License-Identifier: GPL-2.0

// go CALLS: call a Go function.
package main

import (
	"fmt"
	"os"
	"strconv"
)

//go:noinline
func next(i int) int {
	return i + 1
}

func main() {
	calls, _ := strconv.Atoi(os.Args[1])
	made := 0
	for made < calls {
		made = next(made)
	}
	fmt.Println("made", made, "calls")
}
