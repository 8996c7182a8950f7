"""One page from an http or https URL."""

from __future__ import annotations

import asyncio
import ssl
from http.client import responses
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from scrapy_htmlq.cli.output import CommandError, describe
from scrapy_htmlq.dom import resolve
from scrapy_htmlq.dom.parsing.budget import MAX_LENGTH
from scrapy_htmlq.web.aiohttp_heads import mend_heads
from scrapy_htmlq.web.compression import ACCEPTED, DamagedBody, codings_of, decompress
from scrapy_htmlq.web.content_type import ContentType, content_type
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES, location_reference
from scrapy_htmlq.web.trust import provide_trusted_roots
from scrapy_htmlq.web.urls import HTTP, hides_password

TIMEOUT = 30
_MAX_REDIRECTS = 20
_HEADERS = {
    "User-Agent": "scrapy-htmlq",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Encoding": ACCEPTED,
}


class Fetched(NamedTuple):
    """A page as it was served, but decompressed."""

    body: bytes  # cut off soon after MAX_LENGTH
    url: str  # after redirects
    content_type: ContentType


def fetch(address: str) -> Fetched:
    url = resolve(address, None)
    if url is None or hides_password(address):
        raise CommandError("not a valid URL")
    try:
        return asyncio.run(asyncio.wait_for(_fetch(URL(url, encoded=True)), TIMEOUT))
    except TimeoutError:
        raise CommandError("timed out") from None
    except DamagedBody as error:
        raise CommandError(str(error)) from error
    except aiohttp.ClientConnectorError as error:
        raise CommandError(describe(error.os_error)) from error
    except aiohttp.ServerDisconnectedError as error:
        raise CommandError("the server closed the connection without an answer") from error
    except aiohttp.ClientPayloadError as error:
        raise CommandError("the connection closed before the body was complete") from error
    except aiohttp.ClientHttpProxyError as error:
        raise CommandError(f"the proxy answered {_status(error.status)}") from error
    except aiohttp.ClientResponseError as error:
        raise CommandError("not a valid HTTP response") from error
    except (aiohttp.ClientError, ValueError) as error:
        raise CommandError(f"cannot fetch it: {describe(error)}") from error


async def _fetch(start: URL) -> Fetched:
    provide_trusted_roots()
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context()),
        cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),  # unsafe: for IP addresses
        headers=_HEADERS,
        auto_decompress=False,
    ) as session:
        mend_heads(session)
        url = start.with_user(None)
        for _ in range(_MAX_REDIRECTS + 1):
            # aiohttp would resolve a Location by other rules than a browser and a crawl.
            async with session.request(
                "GET", url, headers=_login(start, url), proxy=_proxy(url), allow_redirects=False
            ) as response:
                location = _header(response, b"location")
                if response.status not in REDIRECT_STATUSES or not location:
                    return await _read(response, str(url))
            target = resolve(location_reference(location[0]), str(url)) or ""
            if not target.startswith(HTTP):
                raise CommandError("it redirects to what is not a valid http or https URL")
            url = URL(target, encoded=True).with_user(None)
    raise CommandError(f"more than {_MAX_REDIRECTS} redirects")


async def _read(response: aiohttp.ClientResponse, url: str) -> Fetched:
    if response.status >= 300:
        raise CommandError(_status(response.status))
    try:
        body = await response.content.readexactly(MAX_LENGTH + 1)
    except asyncio.IncompleteReadError as ended:
        codings = codings_of(_header(response, b"content-encoding"))
        body = decompress(ended.partial, codings, MAX_LENGTH)
    return Fetched(body, url, content_type(_header(response, b"content-type")))


def _login(start: URL, url: URL) -> dict[str, str]:
    """The start URL's password is for its origin, and for the same host over https."""
    is_same_host = url.host_port_subcomponent == start.host_port_subcomponent
    is_asked_for = is_same_host and url.scheme in (start.scheme, "https")
    if not is_asked_for or not (start.user or start.password):
        return {}
    return {"Authorization": aiohttp.encode_basic_auth(start.user or "", start.password or "")}


def _proxy(url: URL) -> str | None:
    # aiohttp's `trust_env` would also send the passwords in ~/.netrc.
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _header(response: aiohttp.ClientResponse, name: bytes) -> list[bytes]:
    return [value for key, value in response.raw_headers if key.lower() == name]


def _status(code: int) -> str:
    return f"HTTP {code} {responses.get(code, '')}".strip()
