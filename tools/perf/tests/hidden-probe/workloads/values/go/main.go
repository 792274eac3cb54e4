// SPDX-License-Identifier: GPL-2.0

// Calls functions of both of Go's calling conventions.
package main

var sink int64

// Written in assembly, so it uses ABI0. It calls multiply through an ABI0 wrapper.
func callMultiply(left, right int64) int64

//go:noinline
func multiply(left, right int64) int64 { return left * right }

//go:noinline
func halve(value int64) float64 { return float64(value) / 2 }

//go:noinline
func negate(value int32) int32 { return -value }

func main() {
	sink = callMultiply(100, 23) + int64(halve(5)) + int64(negate(9))
}
