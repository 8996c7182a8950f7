"""A real redis-server on loopback, and a proxy in front of it that can lose a reply.

with RedisServer(tmp_path) as server:
    ...  # server.url, server.client, server.stop(), server.start()
"""

import select
import socket
import subprocess
import threading
import time
from contextlib import suppress

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.needs import program

PASSWORD = "s3cr3t-pass"


class RedisServer:
    """With a password and an append-only file. Keywords are options, with _ for -."""

    def __init__(self, folder, **options):
        self.folder = folder / "redis"
        self.folder.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, protocol=2, retry=Retry(NoBackoff(), 0))
        self._options = {"bind": "127.0.0.1", "port": self.port, "requirepass": PASSWORD}
        self._options |= {"dir": self.folder, "save": "", "appendonly": "yes", **options}

    @property
    def append_only_file(self):
        return max(self.folder.glob("appendonlydir/*.incr.aof"))

    def start(self, **options):
        """Returns once the server listens, which may be before it has loaded its data."""
        command = [program("redis-server", "valkey-server")]
        for name, value in (self._options | options).items():
            command += [f"--{name.replace('_', '-')}", str(value)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.01)
        raise AssertionError(f"{command} ended with status {self.process.returncode}")

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.client.close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class LossyProxy:
    """Passes everything on, but hangs up in place of the reply to a command that holds `losing`."""

    def __init__(self, server):
        self.losing = None
        self._port = server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = server.url.replace(str(server.port), str(self._listener.getsockname()[1]))

    def __enter__(self):
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self):
        """One client at a time."""
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                with client, socket.create_connection(("127.0.0.1", self._port)) as server:
                    self._relay(client, server)

    def _relay(self, client, server):
        command = b""
        while True:
            source = select.select([client, server], [], [])[0][0]
            if not (data := source.recv(1 << 20)):
                return
            if source is client:
                command += data
                server.sendall(data)
            elif self.losing and self.losing in command and not data.startswith(b"-"):
                self.losing = None
                return
            else:
                command = b""
                client.sendall(data)
