"""Tests of the detection of text encodings."""

import pytest

from tacl.core.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("cell", ["Zürich", "€", "°C", "ÉÀÈÌÒ", "a\u00a0b"])
def test_the_encoding_is_detected_even_if_only_the_last_row_is_not_ascii(cell, encoding):
    for text in (f"{cell},1\n" * 8, "x,1\n" * 100_000 + cell):
        assert decode(text.encode(encoding))[0] == text
