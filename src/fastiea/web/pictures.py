"""Whatever a `render` function returns, as a data URL.

The page only ever puts these in <img> elements, where no script in an SVG can run.
"""

import base64
import io
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image

_SVG = "http://www.w3.org/2000/svg"
_BROWSER_FORMATS = ("GIF", "JPEG", "PNG", "WEBP")


def data_url(picture: Any) -> str:
    """From SVG text, an image file's bytes, a PIL image, a pixel array or a Matplotlib figure."""
    file = io.BytesIO()
    if hasattr(picture, "savefig"):
        picture.savefig(file, format="svg")
        picture = file.getvalue()
    if isinstance(picture, str) or (isinstance(picture, bytes) and picture.lstrip()[:1] == b"<"):
        return _url("image/svg+xml", _svg(picture.lstrip()))
    image = _image(picture)
    if isinstance(picture, bytes) and image.format in _BROWSER_FORMATS:
        return _url(Image.MIME[image.format], picture)
    image.convert(image.mode if image.mode in ("1", "L", "RGB") else "RGBA").save(file, "png")
    return _url("image/png", file.getvalue())


def _url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _svg(text: str | bytes) -> bytes:
    """A browser shows nothing for SVG that is not well formed, or that lacks its namespace."""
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
        raise TypeError(f"render must return SVG text or an image, not {type(picture).__name__}")
    if picture.ndim < 2 or picture.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(f"pixels must have shape (height, width[, 3 or 4]), not {picture.shape}")
    pixels = picture * 255.0 if picture.dtype.kind in "bf" else picture
    if not ((pixels >= 0) & (pixels <= 255)).all():
        raise ValueError("pixels must be floats from 0 to 1, or integers up to 255")
    return Image.fromarray(pixels.round().astype(np.uint8))
