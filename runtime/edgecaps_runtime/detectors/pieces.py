"""Joining of the separate pieces of a glyph into one rectangle."""

from collections.abc import Iterable

Rectangle = tuple[int, int, int, int]

GAP = 0.15  # of the longest side of either piece
SHARED_WIDTH = 0.25  # of the narrower piece's width
CORNER_GAP, BAR_GAP = 0.07, 0.17  # of the height of the rectangle around both pieces
MAX_GAP = 40  # pixels


def joined(pieces: Iterable[Rectangle]) -> list[Rectangle]:
    """Joins pieces that lie closely one above another. Glyphs in a row share no columns, and rows lie further apart."""
    finished: list[Rectangle] = []
    growing: list[Rectangle] = []
    for x1, y1, x2, y2 in sorted(pieces, key=lambda piece: piece[1]):
        apart: list[Rectangle] = []
        for other in growing:
            left, top, right, bottom = other
            shares_columns = min(right, x2) - max(left, x1) >= SHARED_WIDTH * min(right - left, x2 - x1)
            if shares_columns and y1 - bottom <= GAP * max(bottom - top, y2 - y1, right - left, x2 - x1) + 1:
                x1, y1, x2, y2 = min(left, x1), min(top, y1), max(right, x2), max(bottom, y2)
            elif y1 - bottom > MAX_GAP:
                finished.append(other)
            else:
                apart.append(other)
        growing = [*apart, (x1, y1, x2, y2)]
    return finished + growing


def segments_joined(pieces: Iterable[Rectangle]) -> list[Rectangle]:
    """Joins the bars of each seven-segment digit. The bars meet at corners, and need not overlap horizontally."""
    finished: list[Rectangle] = []
    growing: list[Rectangle] = []
    for piece in sorted(pieces):
        finished += [other for other in growing if piece[0] - other[2] > MAX_GAP]
        growing = [other for other in growing if piece[0] - other[2] <= MAX_GAP]
        while other := next((other for other in growing if _are_one_digit(piece, other)), None):
            growing.remove(other)
            piece = _union(piece, other)
        growing.append(piece)
    return finished + growing


def _union(a: Rectangle, b: Rectangle) -> Rectangle:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def _are_one_digit(a: Rectangle, b: Rectangle) -> bool:
    across, down = max(a[0] - b[2], b[0] - a[2]), max(a[1] - b[3], b[1] - a[3])
    height = max(a[3], b[3]) - min(a[1], b[1])
    if across > CORNER_GAP * height + 0.5 or down > BAR_GAP * height:
        return False
    x1, y1, x2, y2 = min(a, b, key=lambda piece: piece[3] - piece[1])  # the shorter piece
    left, top, right, _ = _union(a, b)
    are_upright_bars = all(piece[2] - piece[0] < 0.55 * (piece[3] - piece[1]) for piece in (a, b))
    is_point = max(x2 - x1, y2 - y1) < 0.28 * height
    is_minus = x2 - x1 > y2 - y1 and y1 > top + 0.3 * height and y2 < top + 0.75 * height
    is_near = are_upright_bars or down <= CORNER_GAP * height + 0.5
    return is_near and y2 - y1 <= 0.62 * height and right - left <= 1.3 * height and not (is_point or is_minus)
