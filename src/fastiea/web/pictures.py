"""Whatever a `render` function returns, as a data URL.

The page only ever puts these in <img> elements, where no script in an SVG can run.
"""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image


def data_url(picture: Any) -> str:
    """From SVG text, an image file's bytes, a PIL image, a pixel array or a Matplotlib figure."""
    file = io.BytesIO()
    if isinstance(picture, str):
        kind, content = "image/svg+xml", picture.encode()
    elif isinstance(picture, bytes):
        kind, content = Image.MIME[Image.open(io.BytesIO(picture)).format or ""], picture
    elif hasattr(picture, "savefig"):
        picture.savefig(file, format="svg")
        kind, content = "image/svg+xml", file.getvalue()
    elif isinstance(picture, Image.Image | np.ndarray):
        _image(picture).save(file, "png")
        kind, content = "image/png", file.getvalue()
    else:
        raise TypeError(f"render must return SVG text or an image, not {type(picture).__name__}")
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _image(picture: Any) -> Image.Image:
    if isinstance(picture, Image.Image):
        return picture
    pixels = picture * 255.0 if picture.dtype.kind in "bf" else picture
    if not ((pixels >= 0) & (pixels <= 255)).all():
        raise ValueError("pixels from render must be floats from 0 to 1, or integers up to 255")
    return Image.fromarray(pixels.round().astype(np.uint8))
