"""Axes in one style, and figures as bytes."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from seqcert._core.errors import InputError
from seqcert._core.files import PathLike, check_writable, write_atomically

BLUE, ORANGE, GREEN, GREY, PURPLE = "#1f62a8", "#d9730d", "#2b8a5a", "#6b7280", "#8451a1"
_KINDS = ("png", "svg", "pdf")


def axis(ax: Any, title: str, x: str = "", y: str = "") -> Any:
    """The given axis or a new one, labelled."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(6, 3.6), layout="constrained").add_subplot()
    ax.set_title(title, loc="left", fontsize=11, parse_math=False)  # they may come from a file
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def in_percent(scale: Any) -> None:
    scale.set_major_formatter(lambda value, _: f"{100 * value:g}%")


def render(
    draw: Callable[[Any], object], kind: str, size: tuple[float, float], panels: int = 1
) -> bytes:
    """Call `draw` with an axis, or an array of `panels` axes. No display is needed."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure, buffer = Figure(figsize=size, layout="constrained"), io.BytesIO()
    with rc_context({"svg.hashsalt": "seqcert"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # users' labels, in any script
        draw(figure.subplots(1, panels))
        figure.savefig(
            buffer, format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else None
        )
    return buffer.getvalue()


def figure_kind(path: PathLike) -> str:
    if (kind := check_writable(path).suffix[1:].lower()) not in _KINDS:
        raise InputError(f"Cannot draw to {Path(path).name}. End its name in .png, .svg or .pdf.")
    return kind


def save_figure(
    path: PathLike,
    draw: Callable[[Any], object],
    size: tuple[float, float] = (7, 4),
    panels: int = 1,
) -> None:
    write_atomically(path, render(draw, figure_kind(path), size, panels))
