"""Redraws the pictures of the tutorials and guides: ``python docs/make_pictures.py``.

It runs the snippets of each page that saves a picture, in that page's folder.
"""

import contextlib
import re
from pathlib import Path

import matplotlib
from PIL import Image

SNIPPET = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
SAVED = re.compile(r'savefig\("(.+?)"\)')
COLOURS = 128  # a palette makes the files about a third of the size


def redraw(page: Path) -> None:
    code = "\n".join(SNIPPET.findall(page.read_text(encoding="utf-8")))
    pictures = SAVED.findall(code)
    if not pictures:
        return
    with contextlib.chdir(page.parent):
        exec(code, {})
        for name in pictures:
            with Image.open(name) as picture:
                smaller = picture.convert("RGB").quantize(COLOURS, Image.Quantize.FASTOCTREE)
            smaller.save(name, optimize=True)


if __name__ == "__main__":
    matplotlib.use("Agg")
    matplotlib.rcParams["savefig.dpi"] = 90
    for folder in ("tutorials", "guides"):
        for page in sorted((Path(__file__).resolve().parent / folder).glob("*.md")):
            redraw(page)
