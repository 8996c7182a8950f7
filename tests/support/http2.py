"""A `Site` that speaks HTTP/2. Its routes are Replies, or None for a body that never ends."""

from contextlib import suppress

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived
from h2.exceptions import H2Error

from tests.support.site import Site


def http2_site(routes, tls):
    def serve(socket, *_):
        peer = H2Connection(H2Configuration(client_side=False))
        peer.initiate_connection()
        with suppress(OSError, H2Error):
            while data := socket.recv(65536):
                for event in peer.receive_data(data):
                    if isinstance(event, RequestReceived):
                        _answer(
                            peer, event.stream_id, routes[dict(event.headers)[b":path"].decode()]
                        )
                socket.sendall(peer.data_to_send())

    tls.set_alpn_protocols(["h2"])
    site = Site(tls=tls)
    site._server.RequestHandlerClass = serve
    return site


def _answer(peer, stream, reply):
    if reply is None:
        peer.send_headers(stream, [(":status", "200"), ("content-type", "text/html")])
        return
    headers = {":status": str(reply.status), "content-type": reply.content_type} | reply.headers
    peer.send_headers(stream, list(headers.items()))
    peer.send_data(stream, reply.body, end_stream=True)
