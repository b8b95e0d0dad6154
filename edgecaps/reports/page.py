"""One HTML file from a template, plots and images."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgecaps_runtime.imaging.images import encode_png
from edgecaps_runtime.system.files import write_bytes
from edgecaps_runtime.types import Array

# The SVG keeps text as text, so that the browser's fonts draw any alphabet. A $ in a name starts no formula.
_STYLE = {"svg.fonttype": "none", "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def write_page(path: Path, template: str, **values: object) -> None:
    loader = jinja2.PackageLoader("edgecaps.reports")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["percent"] = lambda fraction: f"{fraction:.1%}"
    environment.filters["jpeg"] = lambda content: data_address(content, "image/jpeg")
    write_bytes(path, environment.get_template(template).render(values).encode(errors="replace"))


@contextmanager
def plot(into: dict[str, str], title: str, x: str, y: str, height: float = 3.6) -> Iterator[Axes]:
    """Yields axes to draw on, and stores the picture under its title."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5.6, height), layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=x, ylabel=y)
        yield axes
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside upper left", ncols=3, frameon=False, fontsize="small")
        file = io.BytesIO()
        figure.savefig(file, format="svg")
    into[title] = data_address(file.getvalue(), "image/svg+xml")


def legend_label(name: str) -> str:
    return " " + name  # Matplotlib hides a label that starts with an underscore.


def picture(pixels: Array) -> str:
    return data_address(encode_png(pixels), "image/png")


def data_address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
