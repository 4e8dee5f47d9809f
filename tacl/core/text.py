"""Decoding of text files in the encodings that editors and spreadsheets save them in."""

import chardet

# With more code pages to choose from, the detector misreads short Western files.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Return the text of `content`, and the name of its encoding, which is detected unless it is given.

    Raises:
        UnicodeError: If the content is not text in that encoding, or in any that can be detected.
    """
    if encoding is None:
        # Look at every byte, since the only character outside ASCII may be in the last row.
        detected = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
        encoding = detected["encoding"] or "utf-8"
    return content.decode(encoding).removeprefix("\ufeff"), encoding.lower().removesuffix("-sig")
