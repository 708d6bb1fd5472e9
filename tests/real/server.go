// SPDX-License-Identifier: GPL-2.0

// An HTTP server that keeps the scheduler, the network poller and the garbage collector busy.
package main

import (
	"compress/gzip"
	"encoding/json"
	"log"
	"math/rand"
	"net/http"
	"sort"
)

func serve(response http.ResponseWriter, _ *http.Request) {
	numbers := rand.Perm(500)
	sort.Ints(numbers)
	compressor := gzip.NewWriter(response)
	defer compressor.Close()
	json.NewEncoder(compressor).Encode(numbers)
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", http.HandlerFunc(serve)))
}
