// SPDX-License-Identifier: GPL-2.0

// Calls that change threads, and whose stacks move, before they return.
package main

import (
	"runtime"
	"sync"
)

type output struct {
	value int
}

//go:noinline
func growStack(depth int) int {
	var padding [256]int

	if depth > 0 {
		padding[depth] = growStack(depth - 1)
	}
	return padding[depth/2]
}

// storeID writes through a pointer into its goroutine's stack, after that stack has moved.
//
//go:noinline
func storeID(id int, name string, out *output) int {
	runtime.Gosched()
	out.value = id + growStack(16)
	return id + len(name)
}

func main() {
	var group sync.WaitGroup

	for id := 1; id <= 50; id++ {
		group.Add(1)
		go func(id int) {
			var out output

			storeID(id, "gopher", &out)
			group.Done()
		}(id)
	}
	group.Wait()
}
