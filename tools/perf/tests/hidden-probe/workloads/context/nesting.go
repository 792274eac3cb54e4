// SPDX-License-Identifier: GPL-2.0

// Goroutines share threads, move their stacks and panic during nested calls. It prints the
// path of each call of an fn_* function.
package main

import (
	"os"
	"runtime"
	"sync"
)

func logCall(caller, name string) string {
	os.Stdout.WriteString(caller + name + "\n")
	runtime.Gosched()
	return caller + name + ";"
}

//go:noinline
func growStack(depth int) byte {
	var buffer [1024]byte

	if depth > 0 {
		buffer[depth] = growStack(depth - 1)
	}
	return buffer[depth/2]
}

//go:noinline
func fn_leaf(caller string) {
	logCall(caller, "main.fn_leaf")
}

//go:noinline
func fn_scope(caller string, depth int, panics bool) {
	path := logCall(caller, "main.fn_scope")

	fn_leaf(path)
	growStack(20)
	if depth > 0 {
		fn_scope(path, depth-1, panics)
	} else if panics {
		panic("expected")
	}
	fn_leaf(path)
}

//go:noinline
func recoverScope() {
	defer func() { recover() }()
	fn_scope("", 1, true)
}

func main() {
	var group sync.WaitGroup

	for range 20 {
		group.Go(func() {
			fn_leaf("")
			fn_scope("", 2, false)
			recoverScope()
			fn_leaf("")
		})
	}
	group.Wait()
}
