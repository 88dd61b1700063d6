"""A word of the Trademark Finder as SVG."""

import itertools
import unicodedata
from typing import Any
from xml.etree import ElementTree

from fastiea import trademark
from fastiea._support.extras import needs_extra
from fastiea.kernels.random.elementary import power

with needs_extra("web"):
    import regex
    from PIL import ImageColor

MAX_LETTERS = 24
_LEAST_CONTRAST = 1.5
_DIRECTIONS = {"L": "L", "R": "R", "AL": "R", "EN": "0", "AN": "0"}
_WIDTH, _HEIGHT, _BASELINE = 104, 132, 96
_OUTLINE = {"fill": "none", "stroke": "currentColor", "stroke-width": "2"}
_CONTROL_CHARACTER = r"[\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]"

# Generic families in different styles look different on any machine, with no font to download.
_STYLES = {
    "sans": {"font-family": "Helvetica, Arial, sans-serif"},
    "serif": {"font-family": "Georgia, 'Times New Roman', serif"},
    "mono": {"font-family": "'Courier New', monospace"},
    "bold": {"font-weight": "bold"},
    "italic": {"font-style": "italic"},
    "outline": {"font-weight": "bold", **_OUTLINE},
}


def letters_of(word: Any) -> list[str]:
    """Split a word into grapheme clusters: an accent or a joined emoji stays with its base."""
    if not isinstance(word, str) or regex.search(_CONTROL_CHARACTER, word):
        raise ValueError("the word must be text without control characters")
    letters = regex.findall(r"\X", word.strip())
    if not 1 <= len(letters) <= MAX_LETTERS:
        raise ValueError(f"the word must have from 1 to {MAX_LETTERS} letters, not {len(letters)}")
    return letters


def unreadable_styles() -> list[dict[str, str]]:
    """The pairs of a colour and a background whose WCAG contrast ratio is too low to read."""
    colours = list(map(str, trademark.GENES["color"]))
    backgrounds = list(map(str, trademark.GENES["background"]))
    light = {name: _luminance(name) + 0.05 for name in colours + backgrounds}
    return [
        {"color": colour, "background": background}
        for colour, background in itertools.product(colours, backgrounds)
        if 1 / _LEAST_CONTRAST < light[colour] / light[background] < _LEAST_CONTRAST
    ]


def _luminance(name: str) -> float:
    parts = (each / 255 for each in ImageColor.getrgb(name))
    red, green, blue = (
        x / 12.92 if x <= 0.04045 else power((x + 0.055) / 1.055, 2.4) for x in parts
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def svg(letters: list[str], styles: list[dict[str, Any]]) -> str:
    """Draw each letter on a tile, in its colour, font, size and background."""
    width = _WIDTH * len(letters)
    root = ElementTree.Element(
        "svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {_HEIGHT}"
    )
    root.attrib |= {"width": str(width), "height": str(_HEIGHT), "text-anchor": "middle"}
    ElementTree.SubElement(root, "title").text = "".join(letters)
    tiles = [(letters[k], styles[k]) for k in _visual_order(letters)]
    for k, (_, style) in enumerate(tiles):
        box = {"x": k * _WIDTH, "width": _WIDTH, "height": _HEIGHT, "fill": style["background"]}
        _add(root, "rect", box | {"shape-rendering": "crispEdges"})
    for k, (letter, style) in enumerate(tiles):
        text = {"x": (k + 0.5) * _WIDTH, "y": _BASELINE, "font-size": style["size"]}
        text |= {"color": style["color"], "fill": style["color"]}
        for part in style["font"].split():
            text |= _STYLES[part]
        _add(root, "text", text).text = letter
    return ElementTree.tostring(root, "unicode")


def _add(parent: ElementTree.Element, tag: str, attributes: dict[str, Any]) -> ElementTree.Element:
    texts = {name: str(value) for name, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, texts)


def _visual_order(letters: list[str]) -> list[int]:
    """The letters' indices in visual order; each run keeps its script's direction."""
    classes = (unicodedata.bidirectional(letter[0]) for letter in letters)
    directions = "".join(_DIRECTIONS.get(each, " ") for each in classes)
    right_to_left = directions.strip(" 0").startswith("R")
    runs = r"[L0](?:[L0 ]*[L0])?|." if right_to_left else r"R(?:[R ]*R)?|."
    spans = [range(*run.span()) for run in regex.finditer(runs, directions)]
    if right_to_left:
        return [place for span in reversed(spans) for place in span]
    return [place for span in spans for place in reversed(span)]
