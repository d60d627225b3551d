"""A table of shares, drawn as SVG for the docs."""

from collections.abc import Mapping, Sequence
from html import escape

_LABEL, _WIDTH, _HEIGHT = 130, 72, 20


def draw(rows: Mapping[str, Sequence[float | None]], columns: Sequence[str]) -> str:
    """Darker is larger. A cell of None is drawn as a dash."""
    parts = [_text(_LABEL + (place + 0.5) * _WIDTH, 0, name) for place, name in enumerate(columns)]
    for line, (label, values) in enumerate(rows.items(), 1):
        parts.append(_text(_LABEL - 8, line, label, anchor="end"))
        for place, value in enumerate(values):
            left, depth = _LABEL + place * _WIDTH, max(value or 0, 0)
            parts.append(
                f'<rect x="{left}" y="{line * _HEIGHT}" width="{_WIDTH - 2}" height="{_HEIGHT - 2}" '
                f'fill="#14508c" fill-opacity="{0.04 + 0.96 * depth:.2f}"/>'
            )
            words = "–" if value is None else str(round(value * 100))
            parts.append(_text(left + _WIDTH / 2, line, words, colour="#fff" if depth > 0.6 else "#111"))
    width, height = _LABEL + len(columns) * _WIDTH, (len(rows) + 1) * _HEIGHT
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" '
        f'font-size="12">\n<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _text(x: float, line: int, words: str, anchor: str = "middle", colour: str = "#111") -> str:
    return f'<text x="{x:g}" y="{line * _HEIGHT + 13}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'
