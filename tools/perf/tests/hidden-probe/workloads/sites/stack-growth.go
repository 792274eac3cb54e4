// SPDX-License-Identifier: GPL-2.0

// Makes 200 calls of descend, on stacks that have to grow and move, and 10
// calls of recoverPanic, half of which recover from a panic.
package main

import "os"

//go:noinline
func descend(depth int) int {
	var padding [100]int

	padding[depth%len(padding)] = 1
	if depth > 1 {
		return descend(depth-1) + padding[depth%len(padding)]
	}
	return padding[1]
}

//go:noinline
func recoverPanic(n int) {
	defer func() { _ = recover() }()
	if n%2 == 1 {
		panic(n)
	}
}

func main() {
	depths := make(chan int)
	for i := 0; i < 2; i++ {
		go func() { depths <- descend(100) }()
	}
	for n := 0; n < 10; n++ {
		recoverPanic(n)
	}
	if <-depths+<-depths != 200 {
		os.Exit(1)
	}
}
