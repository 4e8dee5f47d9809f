"""Tests of the proxies for lazily imported libraries."""

import pytest

from tacl.core import lazy


@pytest.mark.parametrize("library", ["torch", "arff"])  # a package, and a single-file library
def test_a_missing_attribute_is_an_attribute_error(library):
    assert not hasattr(getattr(lazy, library), "__wrapped__")
