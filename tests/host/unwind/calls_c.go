// SPDX-License-Identifier: GPL-2.0

// One thread blocks in C, on the stack that cgo switches to, and one in Go.
package main

// #include <unistd.h>
// void blocks_in_c(void) { for (;;) pause(); }
import "C"

import (
	"fmt"
	"syscall"
)

func main() {
	go C.blocks_in_c()
	fmt.Println("ready")
	for {
		syscall.Pause()
	}
}
