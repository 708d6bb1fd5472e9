// SPDX-License-Identifier: GPL-2.0

// Keeps Go's runtime moving between goroutine stacks, system stacks and signal stacks.
package main

import (
	"fmt"
	"syscall"
	"time"
)

var kept [][]byte

//go:noinline
func recurse(depth int) int {
	if depth == 0 {
		return leaf(1000)
	}
	return recurse(depth-1) + 1
}

//go:noinline
func leaf(rounds int) (sum int) {
	for i := 0; i < rounds; i++ {
		sum += i * i
	}
	return sum
}

//go:noinline
func computes() {
	for {
		recurse(3)
	}
}

//go:noinline
func allocates() {
	for {
		kept = append(kept[:len(kept)%1000], make([]byte, 4000))
		time.Now()
		done := make(chan int)
		go func() { done <- recurse(200) }()
		<-done
	}
}

//go:noinline
func blocks(descriptor int) {
	for {
		syscall.Read(descriptor, make([]byte, 1))
	}
}

func main() {
	var pipe [2]int
	if err := syscall.Pipe(pipe[:]); err != nil {
		panic(err)
	}
	go computes()
	go allocates()
	fmt.Println("ready")
	blocks(pipe[0])
}
