"""A search as a page in the browser. It needs the extra `web`."""

from fastiea._support.extras import needs_extra

with needs_extra("web"):
    from fastiea.web.serving import serve

__all__ = ["serve"]
