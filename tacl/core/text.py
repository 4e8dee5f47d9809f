"""Text files as editors and spreadsheets save them."""

import chardet

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def decode(content: bytes) -> tuple[str, str]:
    """The text, and the name of its encoding. Raises UnicodeError for what is not text."""
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    return content.decode(encoding), encoding.lower().removesuffix("-sig")
