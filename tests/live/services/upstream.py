"""An HTTP server on loopback that prints its port, and computes for 400 ms when asked for /slow."""

import http.server
import time


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        end = time.monotonic() + (0.4 if self.path == "/slow" else 0)
        while time.monotonic() < end:
            pass
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
