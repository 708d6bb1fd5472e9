// SPDX-License-Identifier: GPL-2.0

// One goroutine waits in C, and one in Go that C has called.
package main

/*
#include <unistd.h>
extern void calledBack(void);
static void callBack(void) { calledBack(); __asm__ volatile(""); }
*/
import "C"

import (
	"fmt"
	"time"
)

//export calledBack
func calledBack() {
	fmt.Println("ready")
	time.Sleep(1000 * time.Hour)
}

func waitInC() {
	for {
		C.pause()
	}
}

func callC() { C.callBack() }

func main() {
	go waitInC()
	go callC()
	select {}
}
