// SPDX-License-Identifier: GPL-2.0

// Threads that sleep after crossing between Go and C: once, there and back twice, and from a thread
// that C has started. With an argument, it crosses there and back for ever instead.
package main

/*
#include <pthread.h>
#include <unistd.h>

extern void backInGo(int depth);

static __attribute__((noinline)) void sleeps_in_c(void) { for (;;) pause(); }
static __attribute__((noinline)) void c_inner(int depth) { backInGo(depth); __asm__ volatile(""); }
static __attribute__((noinline)) void c_outer(int depth) { c_inner(depth); __asm__ volatile(""); }
static void *c_thread(void *unused) { c_outer(0); return unused; }
static void start_c_thread(void) { pthread_t thread; pthread_create(&thread, 0, c_thread, 0); }
*/
import "C"

import (
	"fmt"
	"os"
	"sync"
	"syscall"
)

var arrived sync.WaitGroup

//go:noinline
func grows(depth int) int {
	var room [128]int
	if depth > 0 {
		room[depth%128] = grows(depth - 1)
	}
	return room[0]
}

//export backInGo
func backInGo(depth C.int) {
	if depth > 0 {
		// The stack moves while C's frames refer to it.
		grows(100)
		C.c_outer(depth - 1)
	} else if depth == 0 {
		arrived.Done()
		for {
			syscall.Pause()
		}
	}
}

//go:noinline
func once() {
	arrived.Done()
	C.sleeps_in_c()
}

//go:noinline
func twice() { C.c_outer(1) }

//go:noinline
func forever() {
	for {
		C.c_outer(-1)
	}
}

func main() {
	if len(os.Args) > 1 {
		fmt.Println("ready")
		forever()
	}
	arrived.Add(3)
	go once()
	go twice()
	C.start_c_thread()
	arrived.Wait()
	fmt.Println("ready")
	select {}
}
