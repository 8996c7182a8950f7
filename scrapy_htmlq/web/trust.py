"""The root certificates that https is verified against."""

from __future__ import annotations

import os
import sys

import certifi

# These keep their roots in stores of their own, where OpenSSL does not look.
_WITHOUT_ROOT_FILES = ("win32", "darwin")


def provide_trusted_roots() -> None:
    """Point OpenSSL to Mozilla's roots where it would find none. Each HTTP client heeds this."""
    is_chosen = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    if sys.platform in _WITHOUT_ROOT_FILES and not is_chosen:
        os.environ["SSL_CERT_FILE"] = certifi.where()
