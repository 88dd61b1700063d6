"""Whatever a `render` function returns, as a file that a browser can show or play.

The page puts SVG only in <img> elements, where no script can run, and text only in text nodes.
"""

import io
import re
import sys
import wave
from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from fastiea._support import checks

_SVG = "http://www.w3.org/2000/svg"
_BROWSER_FORMATS = ("GIF", "JPEG", "PNG", "WEBP")
_STARTS_AS_SVG = re.compile(r"(?s)\ufeff?\s*(<[?!].*?)?<(\w+:)?svg[\s>/]")


class Media(NamedTuple):
    """A file's type and bytes."""

    mimetype: str
    content: bytes


def drawn(render: Callable[[], Any]) -> Media:
    """Convert what `render` returns to a file, and close any pyplot figure that it opened."""
    before = _open_figures()
    try:
        return media_of(render())
    finally:
        for number in _open_figures() - before:
            sys.modules["matplotlib.pyplot"].close(number)


def _open_figures() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()


def media_of(thing: Any) -> Media:
    """Convert text, SVG, a file's bytes, an image, pixels, a figure, or samples with their rate."""
    file = io.BytesIO()
    if hasattr(thing, "savefig"):
        thing.savefig(file, format="svg")
        thing = file.getvalue()
    if isinstance(thing, str) and not _STARTS_AS_SVG.match(thing):
        return Media("text/plain", thing.encode())
    if isinstance(thing, str) or (isinstance(thing, bytes) and thing.lstrip()[:1] == b"<"):
        return Media("image/svg+xml", _svg(thing.lstrip()))
    if isinstance(thing, tuple) and len(thing) == 2:
        thing = _wav(*(thing[::-1] if np.isscalar(thing[0]) else thing))
    if isinstance(thing, bytes) and (thing[:4], thing[8:12]) == (b"RIFF", b"WAVE"):
        return Media("audio/wav", thing)
    image = _image(thing)
    if isinstance(thing, bytes) and image.format in _BROWSER_FORMATS:
        return Media(Image.MIME[image.format], thing)
    image.convert(image.mode if image.mode in ("1", "L", "RGB") else "RGBA").save(file, "png")
    return Media("image/png", file.getvalue())


def _wav(samples: Any, rate: Any) -> bytes:
    values = checks.numeric("the samples", samples)
    if values.shape[1:] not in ((), (1,), (2,)):
        raise ValueError(f"samples must have shape (frames[, 1 or 2]), not {values.shape}")
    if values.dtype.kind == "f":
        values = checks.finite("the samples", values)
        values = (values * 32767 / max(abs(values).max(), 1)).round()  # scale, to avoid clipping
    elif values.min() < -32768 or values.max() > 32767:
        raise ValueError("integer samples must fit 16 bits; or give floats from -1 to 1")
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setnchannels(values.size // len(values))
        sound.setsampwidth(2)
        sound.setframerate(checks.integer("the rate", round(checks.non_negative("the rate", rate))))
        sound.writeframes(values.astype("<i2").tobytes())
    return file.getvalue()


def _svg(text: str | bytes) -> bytes:
    """Check that SVG is well formed and give it its namespace, or a browser would show nothing."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(f"text from render must be well-formed SVG, but: {error}") from None
    if root.tag == "svg":
        root.set("xmlns", _SVG)
        return ElementTree.tostring(root, "utf-8")
    if root.tag != f"{{{_SVG}}}svg":
        raise ValueError(f"text from render must be an <svg> element, not <{root.tag}>")
    return text.encode() if isinstance(text, str) else text


def _image(picture: Any) -> Image.Image:
    if isinstance(picture, bytes):
        return Image.open(io.BytesIO(picture))
    if isinstance(picture, Image.Image):
        return picture
    if not isinstance(picture, np.ndarray):
        kind = type(picture).__name__
        raise TypeError(f"render must return text, an image or a sound, not {kind}")
    if picture.ndim < 2 or picture.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(f"pixels must have shape (height, width[, 3 or 4]), not {picture.shape}")
    pixels = picture * 255.0 if picture.dtype.kind in "bf" else picture
    if not ((pixels >= 0) & (pixels <= 255)).all():
        raise ValueError("pixels must be floats from 0 to 1, or integers up to 255")
    return Image.fromarray(pixels.round().astype(np.uint8))
