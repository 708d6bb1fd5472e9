// SPDX-License-Identifier: GPL-2.0

// Prints the address of main.main, then what the runtime makes of a spread of other addresses:
// the innermost function, its file and its line.
package main

import (
	"fmt"
	"reflect"
	"runtime"
)

func main() {
	entry := reflect.ValueOf(main).Pointer()
	fmt.Printf("%x\n", entry)
	for pc := reflect.ValueOf(runtime.GC).Pointer(); pc < entry; pc += 211 {
		function := runtime.FuncForPC(pc)
		if function == nil {
			continue
		}
		if file, line := function.FileLine(pc); line > 0 {
			fmt.Printf("%x\t%s\t%s\t%d\n", pc, function.Name(), file, line)
		}
	}
}
