// SPDX-License-Identifier: GPL-2.0

// Stands for "./store" in the manual. It calls Get once with each key from key0 to key19.
package main

import "strconv"

type Store struct {
	values map[string]int
}

//go:noinline
func (store *Store) Get(key string) int {
	return store.values[key]
}

func main() {
	store := Store{map[string]int{}}
	for i := 0; i < 20; i++ {
		store.Get("key" + strconv.Itoa(i))
	}
}
