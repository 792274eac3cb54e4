// SPDX-License-Identifier: GPL-2.0

// Like "sleeps mix", in goroutines that move between threads and whose stacks move.
package main

import (
	"fmt"
	"time"
)

//go:noinline
func growStack(depth int) int {
	var padding [256]int
	if depth > 0 {
		padding[depth] = growStack(depth - 1)
	}
	return padding[depth/2]
}

//go:noinline
func sleepMs(ms time.Duration) {
	growStack(30)
	time.Sleep(ms * time.Millisecond)
}

func main() {
	durations := make(chan time.Duration)
	for i := 0; i < 50; i += 2 {
		ms := time.Duration(100)
		if i < 20 {
			ms = 1
		} else if i < 48 {
			ms = 10
		}
		for pair := 0; pair < 2; pair++ {
			go func() {
				start := time.Now()
				sleepMs(ms)
				durations <- time.Since(start)
			}()
		}
		fmt.Printf("%d\n%d\n", <-durations, <-durations)
	}
}
