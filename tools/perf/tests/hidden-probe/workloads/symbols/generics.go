// SPDX-License-Identifier: GPL-2.0

// Generic functions, inline instances, and names that look like compiler suffixes.
// main() determines the call counts.
package main

import "unicode/utf8"

type Tree struct{ size int }

var sink int

//go:noinline
func (t *Tree) clone() *Tree { return &Tree{t.size + 1} }

//go:noinline
func (t *Tree) cold() int { return t.size * 2 }

//go:noinline
func part(n int) int { return n + sink }

func Small[T any](value T) T {
	sink++
	return value
}

//go:noinline
func Large[T any](value T) T {
	sink += 2
	return value
}

func add(n int) int {
	sink += n
	return sink
}

func nested(n int) int {
	sink ^= n
	return add(n) + 1
}

var small func(string) string
var large func(int) int

func main() {
	tree := &Tree{}
	small, large = Small[string], Large[int]
	for i := 0; i < 10; i++ {
		tree = tree.clone()
		sink += tree.cold() + part(i)
		Small(i)
		small("a")
		Large("a")
		large(i)
		add(i)
		nested(i)
		if i%2 == 0 && add(i) == -1 {
			println()
		}
		utf8.ValidString("a")
	}
}
