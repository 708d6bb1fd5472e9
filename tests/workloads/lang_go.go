// SPDX-License-Identifier: GPL-2.0

// One goroutine blocks in a system call and one computes.
package main

import (
	"fmt"
	"syscall"
)

type queue struct{ pipe [2]int }

//go:noinline
func (q *queue) pop() {
	var item [1]byte
	for {
		syscall.Read(q.pipe[0], item[:])
	}
}

//go:noinline
func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

//go:noinline
func compute() {
	for {
		fibonacci(20)
	}
}

func main() {
	var q queue
	if err := syscall.Pipe(q.pipe[:]); err != nil {
		panic(err)
	}
	go compute()
	fmt.Println("ready")
	q.pop()
}
