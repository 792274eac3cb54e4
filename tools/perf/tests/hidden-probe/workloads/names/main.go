// SPDX-License-Identifier: GPL-2.0

// Go names. main() determines the call counts.
package main

type Server struct{ runs int }

//go:noinline
func (s *Server) Run() { s.runs++ }

//go:noinline
func work(i int) int { return i * 3 }

// Its frame makes the stack grow on entry, repeatedly.
//
//go:noinline
func deep(n int) int {
	var frame [512]int

	frame[n] = n
	if n > 1 {
		return deep(n-1) + frame[n/2]
	}
	return frame[1]
}

func main() {
	s := &Server{}
	for i := 0; i < 10; i++ {
		s.Run()
		s.runs += work(i) + work(i+1)
	}
	deep(100)
}
