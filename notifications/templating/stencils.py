"""Converting HTML once for all the pages that a template makes, where they differ only in words and in links.

Making the text of a page, or inlining its styles, costs many times what sending it does. So two pages with the same
tags are compared, and converted once more with marks where they differ. A later page that is the same around those
gaps only has its own words put in the place of the marks. Any other page is converted as it is.
"""

import re
import secrets
from collections.abc import Callable
from html import unescape
from typing import NamedTuple

MAX_STENCILS = 8
MAX_GAPS = 200  # Each is checked by reading back to its tag, which may be far away.

_SECRET = f"g{secrets.token_hex(8)}"  # So that no page's text can pass for a mark.
_MARK = re.compile(rf"{_SECRET}(\d+)g")
# Words with single spaces between them. They mean the same wherever a gap can be, and no converter changes them.
_WORD = r'(?:[^\s<>"&]|&(?:amp|lt|gt|#39|#x27|#x2f);)++'
_WORDS = re.compile(rf"{_WORD}(?: {_WORD})*+")
_PIECES = re.compile(rf"({_WORDS.pattern}|&#?\w+[;=])")
# From the last "<" up to a place in the text, in a link or in an image.
_BEFORE_GAP = re.compile(
    r"""(?:</?[a-z](?:[^>"']|"[^"]*"|'[^']*')*+>.*|<(?:a|img)(?:[^>"']|"[^"]*")*\s(?:href|src|alt)="[^"]*|[^<]*)(?<!&)""",
    re.DOTALL | re.IGNORECASE,
)
# In these two cases, the words themselves could decide how the rest is styled or read.
_SELECTS_BY_LINK = re.compile(r"\[\s*(?:href|src|alt)", re.IGNORECASE)
_NOT_PROSE = re.compile(
    r"<!--.*?(?:-->|\Z)|<(style|script|xmp|iframe|plaintext|no(?:script|embed|frames))\b.*?(?:</\1|\Z)",
    re.DOTALL | re.IGNORECASE,
)


class Stencil(NamedTuple):
    around: list[str]  # The page's text before, between and after its gaps.
    converted: list[str]  # Text and the numbers of gaps, in turn.

    def words_of(self, page: str) -> list[str] | None:
        """What the page has in each gap, or None if it does not fit."""
        words, position = [], 0
        for text in self.around[:-1]:
            if not (page.startswith(text, position) and (found := _WORDS.match(page, position + len(text)))):
                return None
            words.append(found[0])
            position = found.end()
        return words if page[position:] == self.around[-1] and all(map(str.isprintable, words)) else None


class Converter:
    """Calls `convert` as rarely as it can. `quote` writes plain words in the way that `convert` does."""

    def __init__(self, convert: Callable[[str], str], quote: Callable[[str], str] = str) -> None:
        self._convert, self._quote = convert, quote
        self._stencils: dict[int, Stencil] = {}  # By the number of tags.

    def __call__(self, page: str) -> str:
        tags = page.count("<")
        known = self._stencils.get(tags)
        if known and (filled := self._fill(known, page)) is not None:
            return filled
        converted = self._convert(page)
        stencil = self._widen(known, page) if known else None
        if not stencil or self._fill(stencil, page) != converted:
            stencil = Stencil([page], [converted])
        others = [each for each in self._stencils.items() if each[0] != tags]
        self._stencils = dict([*others[1 - MAX_STENCILS :], (tags, stencil)])  # Other threads may be reading it.
        return converted

    def _fill(self, stencil: Stencil, page: str) -> str | None:
        if (words := stencil.words_of(page)) is None:
            return None
        pieces = stencil.converted.copy()
        pieces[1::2] = [self._quote(unescape(words[int(number)])) for number in pieces[1::2]]
        return "".join(pieces)

    def _widen(self, known: Stencil, page: str) -> Stencil | None:
        """A stencil with the known gaps, and with one wherever else this page differs."""
        before, pieces = _PIECES.split(_SECRET.join(known.around)), _PIECES.split(page)
        if before[::2] != pieces[::2] or _SELECTS_BY_LINK.search(page):
            return None
        gaps = [place for place, (old, new) in enumerate(zip(before, pieces, strict=True)) if old != new]
        if len(gaps) > MAX_GAPS:
            return None
        for number, place in enumerate(gaps):
            pieces[place] = f"{_SECRET}{number}g"
        marked = "".join(pieces)
        if _NOT_PROSE.sub("", marked).count(_SECRET) != len(gaps) or not _are_in_text_or_links(marked):
            return None
        return Stencil(_MARK.split(marked)[::2], _MARK.split(self._convert(marked)))


def _are_in_text_or_links(marked: str) -> bool:
    places = (found.start() for found in _MARK.finditer(marked))
    return all(_BEFORE_GAP.fullmatch(marked, max(0, marked.rfind("<", 0, place)), place) for place in places)
