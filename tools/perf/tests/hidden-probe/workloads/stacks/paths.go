// SPDX-License-Identifier: GPL-2.0

// Calls a function from the main goroutine and from another.
package main

var total int

type server struct{ done chan bool }

//go:noinline
func leaf(size int) {
	total += size
}

//go:noinline
func (s *server) handle() {
	leaf(1)
	s.done <- true
}

func main() {
	s := &server{make(chan bool)}
	go func() { s.handle() }()
	<-s.done
	leaf(2)
}
