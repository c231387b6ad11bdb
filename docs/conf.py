"""Sphinx's settings. Build the site with ``python -m sphinx -W docs build/docs``."""

import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS))

from api_pages import write_pages  # noqa: E402

project = "priory"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]

html_theme = "furo"
html_title = "priory"
html_show_copyright = False
html_copy_source = False

myst_heading_anchors = 3  # so that a link to a heading works here as it does on a code host

default_role = "py:obj"
add_module_names = False
autodoc_typehints = "none"  # the docstrings give the types
numpydoc_show_class_members = False  # api_pages.py chooses the members
toc_object_entries_show_parents = "hide"

write_pages(DOCS / "generated", is_empty="prose" in tags)  # noqa: F821  (Sphinx defines `tags`)
