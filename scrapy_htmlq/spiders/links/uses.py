"""What a page can do with a URL."""

from enum import StrEnum


class Use(StrEnum):
    """Why a page names a URL. That says what must be there, and how a browser treats it."""

    LINK = "link"
    MENTION = "mention"
    """For other programs: a canonical URL, a translation, a feed, the source of a quotation."""
    FORM = "form"
    FRAME = "frame"
    STYLESHEET = "stylesheet"
    SCRIPT = "script"
    IMAGE = "image"
    SYMBOL = "symbol"
    """The element that a <use> draws. The file that it is in is an image."""
    PREVIEW = "preview image"
    """Other sites show it with a link to the page."""
    MEDIA = "media file"
    RESOURCE = "resource"
    """Whatever else a browser loads: a font, a manifest, subtitles, an object."""


PAGE_USES = frozenset({Use.LINK, Use.MENTION, Use.FORM, Use.FRAME})
"""Those that lead to another page. The rest are the page's own assets."""
