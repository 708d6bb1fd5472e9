// SPDX-License-Identifier: GPL-2.0

// Usage: go-job COUNTERS
//
// Busy goroutines that count their units of work as job.c does. Their stacks lie inside a heap
// that is in use, so nothing in the mappings shows where a stack ends.
package main

import (
	"log"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"
)

const goroutines = 16

var heap [][]byte

//go:noinline
func mix(state uint64) uint64 {
	for i := 0; i < 256; i++ {
		state = state*6364136223846793005 + 1442695040888963407
		state ^= state >> 29
		state = state*6364136223846793005 + 1442695040888963407
		state ^= state >> 31
	}
	return state
}

//go:noinline
func descend(depth int, state uint64) uint64 {
	if depth == 0 {
		return mix(state)
	}
	return descend(depth-1, state) + 1
}

func work(units *uint64) {
	for state := uint64(1); ; atomic.AddUint64(units, 1) {
		state = descend(8, state)
	}
}

func fillHeap() {
	for i := 0; i < 128; i++ {
		block := make([]byte, 8<<10)
		block[0], block[4<<10] = 1, 1
		heap = append(heap, block)
	}
}

func main() {
	file, err := os.OpenFile(os.Args[1], os.O_RDWR, 0)
	if err != nil {
		log.Fatal(err)
	}
	counters, err := syscall.Mmap(int(file.Fd()), 0, 4096, syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_SHARED)
	if err != nil {
		log.Fatal(err)
	}
	start := make(chan bool)
	for i := 0; i < goroutines; i++ {
		go func(units *uint64) {
			<-start
			work(units)
		}((*uint64)(unsafe.Pointer(&counters[64*i])))
		fillHeap()
	}
	runtime.GC()
	close(start)
	select {}
}
