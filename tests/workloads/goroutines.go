// SPDX-License-Identifier: GPL-2.0

// Goroutines that wait in many ways. It writes the runtime's own dump of them to the file "dump".
//
//	goroutines COUNT   with that many in the crowd
//	goroutines busy    with one that spins, and pairs that keep changing their stacks
package main

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var (
	never       = make(chan int)
	left, right sync.Mutex
	started     sync.WaitGroup
)

func inlinedReceive() int { return <-never }

//go:noinline
func awaitJob() int { return inlinedReceive() + 1 }

func worker() {
	started.Done()
	awaitJob()
}

//go:noinline
func lockBoth(first, second *sync.Mutex, both *sync.WaitGroup) {
	first.Lock()
	both.Done()
	both.Wait()
	second.Lock()
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return awaitJob()
	}
	return descend(depth-1) + 1
}

func newPipe() []int {
	ends := make([]int, 2)
	if err := syscall.Pipe(ends); err != nil {
		panic(err)
	}
	return ends
}

func waitInEveryWay() {
	var both, forever sync.WaitGroup
	both.Add(2)
	forever.Add(1)
	go lockBoth(&left, &right, &both)
	go lockBoth(&right, &left, &both)
	go descend(30)
	go forever.Wait()
	go func() { make(chan int) <- 1 }()
	go func() { time.Sleep(1000 * time.Hour) }()
	go func() { select {} }()
	go func() { syscall.Read(newPipe()[0], make([]byte, 1)) }()
	go func() {
		select {
		case <-never:
		case <-make(chan int):
		}
	}()
	go func() {
		condition := sync.NewCond(new(sync.Mutex))
		condition.L.Lock()
		condition.Wait()
	}()
	go func() {
		end := newPipe()[0]
		syscall.SetNonblock(end, true)
		os.NewFile(uintptr(end), "pipe").Read(make([]byte, 1))
	}()
	go func() {
		defer awaitJob()
		var nothing *int
		*nothing = 1
	}()
	go func() {}()
}

// The two chains stop at the same depth in the same place, so only their callers tell them apart.

//go:noinline
func meet(peer chan int) { peer <- 1 }

//go:noinline
func redInner(peer chan int) { meet(peer) }

//go:noinline
func redOuter(peer chan int) { redInner(peer) }

//go:noinline
func blueInner(peer chan int) { meet(peer) }

//go:noinline
func blueOuter(peer chan int) { blueInner(peer) }

func alternate(peer chan int) {
	for {
		redOuter(peer)
		blueOuter(peer)
	}
}

func receive(peer chan int) {
	for range peer {
	}
}

//go:noinline
func spin() {
	for {
	}
}

func keepBusy() {
	go func() { spin() }()
	for i := 0; i < 20; i++ {
		peer := make(chan int)
		go alternate(peer)
		go receive(peer)
	}
}

// Returns a dump in which only the caller is not waiting.
func dumpAtRest() []byte {
	for buffer := make([]byte, 1<<20); ; time.Sleep(10 * time.Millisecond) {
		dump := buffer[:runtime.Stack(buffer, true)]
		if !bytes.Contains(dump, []byte("[runnable")) {
			return dump
		}
	}
}

func main() {
	count, err := strconv.Atoi(os.Args[1])
	if err != nil {
		keepBusy()
	} else {
		started.Add(count)
		for i := 0; i < count; i++ {
			go worker()
		}
		started.Wait()
		waitInEveryWay()
		if count < 1000 {
			os.WriteFile("dump", dumpAtRest(), 0o600)
		}
	}
	fmt.Println("ready")
	awaitJob()
}
