"""Places on loopback to upload feeds to: a real FTP server, and a stand-in for S3."""

import logging
import threading
from contextlib import contextmanager

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from tests.support.site import Reply, Site

FTP_PASSWORD = "s3cr3t-word"
# So that boto reads no profile of this machine, and never looks for a metadata service.
AWS_ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    "AWS_MAX_ATTEMPTS": "1",
    "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required",
    "no_proxy": "*",
}


@contextmanager
def ftp_server(folder, permissions="elradfmw"):
    """Serves a folder, and gives its URL with the user and password."""
    folder.mkdir(exist_ok=True)
    users = DummyAuthorizer()
    users.add_user("me", FTP_PASSWORD, str(folder), permissions)
    logger = logging.getLogger("pyftpdlib")
    logger.handlers, logger.propagate = [logging.NullHandler()], False
    handler = type("Handler", (FTPHandler,), {"authorizer": users, "abstracted_fs": _Files})
    server, stopping = FTPServer(("127.0.0.1", 0), handler, IOLoop()), threading.Event()

    def serve():
        while not stopping.is_set():
            server.serve_forever(timeout=0.02, blocking=False, handle_exit=False)
        server.close_all()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield f"ftp://me:{FTP_PASSWORD}@127.0.0.1:{server.address[1]}"
    finally:
        stopping.set()
        thread.join()


class _Files(FTPHandler.abstracted_fs):
    def chdir(self, path):
        """Without changing this process's working directory, even for a moment."""
        if not self.isdir(path):
            raise FileNotFoundError(2, "No such directory")
        self.cwd = self.fs2ftp(path)


class Bucket(Site):
    """Takes S3's PutObject for `s3://bucket/KEY`, and keeps each object whole in a folder."""

    def __init__(self, folder):
        super().__init__(fallback=self._put)
        folder.mkdir(exist_ok=True)
        self.folder, self.is_open = folder, True
        self.settings = {
            "AWS_ENDPOINT_URL": self.url(""),
            "AWS_ACCESS_KEY_ID": "made-up",
            "AWS_SECRET_ACCESS_KEY": "made-up",
            "AWS_REGION_NAME": "us-east-1",
        }

    def _put(self, handler):
        visit = handler.visit
        is_whole = len(visit.body) == int(visit.headers["Content-Length"])
        if not (self.is_open and is_whole and visit.method == "PUT"):
            return Reply("<Error><Code>AccessDenied</Code></Error>", 403, "application/xml")
        (self.folder / visit.path.removeprefix("/bucket/")).write_bytes(visit.body)
        return Reply(headers={"ETag": '"0"'})
