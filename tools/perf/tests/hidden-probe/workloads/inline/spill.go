// SPDX-License-Identifier: GPL-2.0

// The compiler spills padding at the start of advance, with a position in setPadding.
package main

type reader struct {
	position, padding int
}

//go:noinline
func (r *reader) skip(count int) {
	r.position += count
}

func (r *reader) setPadding(padding int) {
	r.padding = padding
}

//go:noinline
func (r *reader) advance(count, padding int) {
	r.skip(count)
	if r.position%4 == 0 {
		r.setPadding(padding)
	}
}

func (r *reader) resetPadding(padding int) bool {
	r.padding = padding
	return r.position > 0
}

// The same, with a branch on the line of the call.
//
//go:noinline
func (r *reader) tryAdvance(count, padding int) bool {
	r.skip(count)
	return r.position%4 == 0 && r.resetPadding(padding)
}

func main() {
	r := &reader{}
	for i := 0; i < 100; i++ {
		r.advance(1, i)
		r.tryAdvance(0, i)
	}
}
