"""Decoding of text files in the encodings that editors and spreadsheets save them in."""

import chardet

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def decode(content: bytes) -> tuple[str, str]:
    """Detect the encoding of `content`, and return the text and the name of that encoding.

    Raises:
        UnicodeError: If the content is not text in any supported encoding.
    """
    # Look at every byte, since the only character outside ASCII may be in the last row.
    detected = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    encoding = detected["encoding"] or "utf-8"
    return content.decode(encoding), encoding.lower().removesuffix("-sig")
