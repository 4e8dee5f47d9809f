"""A digest of code changes with what the code does, and with nothing else."""

import os
import subprocess
import sys

import pytest

from tacl.catalog.class_digest import ClassDigest
from tacl.catalog.code_digest import digest_of_files

SCRIPT = """
import enum
import re
from dataclasses import dataclass, field

SCALE, WORDS = 2, {"fast", "slow", "exact", "rough"}

class Mode(enum.Enum):
    FAST = "fast"

def helper(x, pattern=re.compile("a")):
    try:
        return x and x.a or SCALE
    except KeyError:
        return None

@dataclass
class Mine:
    mode: Mode = Mode.FAST
    sizes: list = field(default_factory=lambda: [1])

    def predict(self, x):
        assert self.mode in {"fast", "slow", "exact", "rough"} | WORDS
        return [helper(item) + 1 for item in x]

    def observe(self, x, y):
        pass
"""
COSMETIC_EDITS = {
    "comment": ("def helper", "# A comment.\n\n\ndef helper"),
    "class docstring": ("class Mine:", 'class Mine:\n    """What it is."""'),
    "method docstring": ("(self, x):", '(self, x):\n        """What it does."""'),
    "docstring for pass": ("pass", '"""Do nothing."""'),
    "quotes": ('"a"', "u'a'"),
    "brackets": ("helper(item) + 1", "(helper(item,)\n + 1)"),
}
REAL_EDITS = {
    "constant": ("+ 1", "+ 1.0"),
    "operator": ("+ 1", "- 1"),
    "global": ("= 2,", "= 3,"),
    "set": ('"rough"}\n', '"coarse"}\n'),
    "helper": ("x.a", "x.b"),
    "default": ('"a"', '"b"'),
    "handler": ("KeyError", "ValueError"),
    "factory": ("[1]", "[2]"),
    "enum": ('FAST = "fast"', 'FAST = "quick"'),
}


@pytest.fixture(params=["file", "script", "no source"])
def digest(request, tmp_path):
    def of(source):
        if request.param == "file":
            return digest_of_files({"mine.py": source.encode()})
        file = tmp_path / f"script{len(list(tmp_path.iterdir()))}.py"
        file.write_text(source if request.param == "script" else "")
        script = {"__name__": "__main__"}
        exec(compile(source, file, "exec"), script)
        return ClassDigest(script["Mine"]).value

    return of


def edited(old, new):
    assert old in SCRIPT
    return SCRIPT.replace(old, new)


@pytest.mark.parametrize("edit", COSMETIC_EDITS.values(), ids=COSMETIC_EDITS)
def test_a_cosmetic_edit_changes_nothing(digest, edit):
    assert digest(edited(*edit)) == digest(SCRIPT)


@pytest.mark.parametrize("edit", REAL_EDITS.values(), ids=REAL_EDITS)
def test_a_real_edit_changes_it(digest, edit):
    assert digest(edited(*edit)) != digest(SCRIPT)


@pytest.mark.parametrize("digest", ["file", "script"], indirect=True)
def test_line_breaks_that_change_the_bytecode_change_nothing(digest):
    assert digest(edited("x and x.a or SCALE", "(x\n and x.a\n or SCALE)")) == digest(SCRIPT)


def test_moving_a_statement_out_of_a_block_changes_it():
    inside, outside = (f"if a:\n    b()\n{indent}c()".encode() for indent in ("    ", ""))
    assert digest_of_files({"mine.py": inside}) != digest_of_files({"mine.py": outside})


def test_a_script_that_was_edited_after_it_started_is_not_taken_for_the_edited_one(tmp_path):
    digests = []
    for name, running in {"old.py": SCRIPT, "new.py": edited("+ 1", "- 1")}.items():
        (tmp_path / name).write_text(edited("+ 1", "- 1"))
        script = {"__name__": "__main__"}
        exec(compile(running, tmp_path / name, "exec"), script)
        digests.append(ClassDigest(script["Mine"]).value)
    assert digests[0] != digests[1]


def test_a_scripts_class_has_one_digest_whatever_the_hash_seed(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"{SCRIPT}\nfrom tacl.catalog.class_digest import ClassDigest\nprint(ClassDigest(Mine).value)")
    printed = {
        subprocess.check_output([sys.executable, script], env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    }
    assert len(printed) == 1
