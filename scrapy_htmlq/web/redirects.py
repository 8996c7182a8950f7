"""Where a response sends a browser: by Location, or by Refresh."""

from __future__ import annotations

import re

REDIRECT_STATUSES = (301, 302, 303, 307, 308)

_SPACE = r"[ \t\n\f\r]"
_REFRESH = re.compile(
    rf"{_SPACE}*+[0-9.]++(?=[;,]|{_SPACE}){_SPACE}*+[;,]?+{_SPACE}*+(?:url{_SPACE}*={_SPACE}*+)?+"
    r"""(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL,
)


def location_reference(header: bytes) -> str:
    """The URL reference in a Location header. Its bytes go back to the server as they came."""
    return "".join(chr(byte) if byte < 128 else f"%{byte:02X}" for byte in header)


def refresh_reference(value: str) -> str | None:
    """The URL reference in a Refresh header or a <meta> refresh; None if it only reloads."""
    match = _REFRESH.match(value)
    return (match[1] or match[2] or match[3] or None) if match else None
