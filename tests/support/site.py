"""A web site on loopback for tests.

with Site({"/": "<p>hi", "/old": redirect("/"), "/slow": handler}) as site:
    ...  # fetch site.url("/old")
    assert site.paths == ["/old", "/"]
"""

import ssl
import sys
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    content_type: str | None = "text/html"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Visit:
    """One request as the server saw it. `path` includes the query."""

    method: str
    path: str
    headers: Message
    body: bytes


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


class Site:
    """Serves `routes`, {path: route}, and `fallback` for every other path.

    A route is a Reply, the bytes or text of an HTML page, or a function. The function gets the
    BaseHTTPRequestHandler (with `.visit`) and returns one of the former, or None once it has
    written to the connection itself, which is then closed. A path is looked up with its query,
    then without. A function that waits should wait on `site.closing`.
    """

    def __init__(self, routes=None, *, fallback=None, tls=None):
        self.routes = dict(routes or {})
        self.fallback = Reply("Not found", 404) if fallback is None else fallback
        self.visits = []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self._scheme = "https" if tls else "http"
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_address[1]

    def url(self, path="/"):
        return f"{self._scheme}://127.0.0.1:{self.port}{path}"

    @property
    def paths(self):
        """The paths requested so far, in order."""
        return [visit.path for visit in self.visits]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):  # clients may hang up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.visit = Visit(self.command, self.path, self.headers, body)
        site.visits.append(self.visit)
        route = site.routes.get(self.path.partition("?")[0], site.fallback)
        route = site.routes.get(self.path, route)
        reply = route(self) if callable(route) else route
        if reply is None:
            self.close_connection = True
        else:
            self.send(reply if isinstance(reply, Reply) else Reply(reply))

    do_HEAD = do_POST = do_PUT = do_CONNECT = do_GET

    def send(self, reply):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        headers = {"Content-Type": reply.content_type, "Content-Length": len(body)}
        for name, value in (headers | reply.headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
