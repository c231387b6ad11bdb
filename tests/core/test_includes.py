"""Each Cython file imports what it uses, and each include names the other files that it needs."""

import re
from pathlib import Path

import pytest

CORE = Path(__file__).parents[2] / "src" / "priory" / "_core"
IMPORT = re.compile(r"^(?:from \S+ c?import (\([^)]*\)|.*)|c?import (.*))$", re.MULTILINE)
FUNCTION = re.compile(r"^(?:cp?def|def) [^(\n=]*?(\w+)\(", re.MULTILINE)
TYPE = re.compile(r"^(?:cp?def|ctypedef) (?:class|struct|enum|fused) (\w+)", re.MULTILINE)
EXTERN = re.compile(r"^cdef extern.*:\n((?:(?:    .*)?\n)+)", re.MULTILINE)
CONSTANT = re.compile(r"^ +([A-Z][A-Z_0-9]+)(?: = .*| *)$", re.MULTILINE)
# Whoever includes ziggurat.pxi chooses its generator.
CHOSEN_BY_THE_INCLUDER = {"ziggurat.pxi": {"Bits", "next_word", "standard_exponential", "uniform"}}


def code_of(path):
    """Return the text without strings and comments."""
    text = re.sub(r'""".*?"""', "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    return re.sub(r'"[^"\n]*"|#.*', "", text)


def imported_by(path):
    lists = (first or second for first, second in IMPORT.findall(code_of(path)))
    return {x.split()[-1] for each in lists for x in each.strip("()").split(",") if x.strip()}


def used_by(path):
    """Leave out attributes, and the names of methods."""
    code = re.sub(r"\w+\(self[,)]", "", IMPORT.sub("", code_of(path)))
    names = set(re.findall(r"(?<![.\w])[A-Za-z_]\w*", code))
    return names - CHOSEN_BY_THE_INCLUDER.get(path.name, set())


def defined_by(path):
    code = IMPORT.sub("", code_of(path))
    declared = re.findall(r"^    [\w *]+?(\w+) *\(", "".join(EXTERN.findall(code)), re.MULTILINE)
    defined = {name for pattern in (FUNCTION, TYPE, CONSTANT) for name in pattern.findall(code)}
    return defined | set(declared)


def parts_of(path):
    """Return a file and all that it includes."""
    names = re.findall(r'^include "(.*)"', path.read_text(encoding="utf-8"), re.MULTILINE)
    return [part for name in names for part in parts_of(path.parent / name)] + [path]


def needed_by(path, parts):
    """Return the names of the earlier parts, or of the module, whose definitions a part uses."""
    wanted, own = used_by(path) - defined_by(path) - imported_by(path), parts_of(path)
    others = [*parts[: parts.index(path)], parts[-1]]
    return {x.name for x in others if x not in own and wanted & defined_by(x)}


MODULES = [path for path in sorted(CORE.rglob("*.pyx")) if len(parts_of(path)) > 1]


@pytest.mark.parametrize("module", MODULES, ids=lambda path: path.name)
def test_each_part_says_what_it_needs(module):
    parts = parts_of(module)
    available = set().union(*map(imported_by, parts))
    for part in parts:
        assert used_by(part) & available <= imported_by(part) | defined_by(part), part.name
        needs = re.search(r"^# Needs (.*?)\.$", part.read_text(encoding="utf-8"), re.M | re.S)
        named = set(re.findall(r"\w+\.p[xy][ix]", needs[1])) if needs else set()
        assert part is module or needed_by(part, parts) <= named, part.name
