# SPDX-License-Identifier: GPL-2.0
"""An HTTP server whose threads go through Python's C extensions, zlib and OpenSSL."""

import hashlib
import json
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        text = json.dumps({str(n): [n] * 20 for n in range(200)}).encode()
        body = zlib.compress(text) + hashlib.sha256(text).digest()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
