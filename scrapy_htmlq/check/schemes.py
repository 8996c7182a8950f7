"""What is wrong with a URL that is not http or https, as far as its text shows."""

from __future__ import annotations

import re
from functools import lru_cache
from urllib.parse import unquote

_COMMON = ("https", "http", "mailto")
# "htps" and "maito" are above this, and "ftps" and "sftp" below.
_TYPO_LIKENESS = 0.75
_ADDRESS = r"""(?:"[^"]*"|[^\s@"<>/:][^\s@"<>]*)@(?:[\w-]+(?:\.[\w-]+)*|\[[^\]]+\])"""
_RECIPIENT = re.compile(rf"{_ADDRESS}|[^<>@]*<{_ADDRESS}>")
_RECIPIENTS = re.compile(r'(?:"[^"]*"|[^,;])+')
_HOST_AND_PORT = re.compile(r"(localhost|[\w-]+\.[\w.-]+):\d+(/|$)")


def fault_of(url: str) -> str | None:
    scheme, _, rest = url.partition(":")
    if scheme == "file" or len(scheme) == 1:
        return "It names a file on the author's computer"
    if scheme == "mailto":
        return _mail_fault(rest)
    if _HOST_AND_PORT.match(url):
        return "It lacks https:// at its start"
    if meant := _scheme_meant(scheme):
        return f'No browser knows "{scheme}:". Is it "{meant}:"?'
    return None


def _mail_fault(rest: str) -> str | None:
    recipients, _, query = rest.replace("//?", "?", 1).partition("?")
    addresses = list(filter(None, map(str.strip, _RECIPIENTS.findall(unquote(recipients)))))
    if not addresses and not query:  # with a subject alone, it is a link for sharing
        return "It has no e-mail address"
    for address in addresses:
        if not _RECIPIENT.fullmatch(address):
            return f'"{address}" is not an e-mail address'
    return None


@lru_cache(maxsize=256)
def _scheme_meant(scheme: str) -> str | None:
    from difflib import get_close_matches

    if "+" in scheme:  # as in git+https
        return None
    return next(iter(get_close_matches(scheme, _COMMON, 1, _TYPO_LIKENESS)), None)
