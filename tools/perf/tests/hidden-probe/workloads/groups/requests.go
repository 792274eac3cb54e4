// SPDX-License-Identifier: GPL-2.0
// Each of 20 goroutines calls handleRequest for the sizes from 1 to 10.
package main

import (
	"sync"
	"time"
)

//go:noinline
func handleRequest(name string, size int) {
	time.Sleep(time.Millisecond)
}

func main() {
	var group sync.WaitGroup

	for i := 0; i < 20; i++ {
		group.Add(1)
		go func(name string) {
			defer group.Done()
			for size := 1; size <= 10; size++ {
				handleRequest(name, size)
			}
		}([]string{"even", "odd"}[i%2])
	}
	group.Wait()
}
