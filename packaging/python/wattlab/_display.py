"""Results as text, and as HTML for notebooks. Whatever a user named stays text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

from ._command import Json

GOOD, BAD, BAR = "#2a9d5c", "#d9480f", "#4c8dd6"


def cell(value: object) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def columns_of(rows: Sequence[Json]) -> list[str]:
    """Those in which some row has anything."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return [key for key in keys if any(row.get(key) is not None for row in rows)]


def text_table(rows: Sequence[Json]) -> str:
    keys = columns_of(rows)
    lines = [keys, *([cell(row.get(key)) for key in keys] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def html_rows(rows: Iterable[Iterable[str]]) -> str:
    cells = ("".join(f"<td style='text-align:left'>{one}</td>" for one in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def html_table(rows: Sequence[Json]) -> str:
    """Time and energy have bars."""
    keys = columns_of(rows)
    most = {
        key: max(row.get(key) or 0 for row in rows) for key in {"time_ms", "energy_mj"} & {*keys}
    }

    def show(row: Json, key: str) -> str:
        text = escape(cell(row.get(key)))
        if not most.get(key) or not row.get(key):
            return text
        size = f"height:0.7em;width:{120 * row[key] / most[key]:.0f}px"
        return f"<span style='display:inline-block;background:{BAR};{size}'></span> {text}"

    headings = [f"<b>{escape(key)}</b>" for key in keys]
    return html_rows([headings, *([show(row, key) for key in keys] for row in rows)])


def html_card(headline: str, ok: bool, body: str, messages: str) -> str:
    return (
        f"<div style='border-left:4px solid {GOOD if ok else BAD};padding-left:10px'>"
        f"<b>{escape(headline)}</b>{body}"
        + (f"<pre>{escape(messages)}</pre>" if messages else "")
        + "</div>"
    )
