"""Mending things that were found in pieces."""

from collections.abc import Iterable

Rectangle = tuple[int, int, int, int]

GAP, SHARED_WIDTH = 0.15, 0.25  # of the larger piece's side, and of the narrower piece's width
WIDEST_GAP = 40


def joined(pieces: Iterable[Rectangle]) -> list[Rectangle]:
    """Pieces of one thing share columns. Neighbours in a row do not, and rows lie further apart."""
    finished: list[Rectangle] = []
    growing: list[Rectangle] = []
    for x1, y1, x2, y2 in sorted(pieces, key=lambda piece: piece[1]):
        apart: list[Rectangle] = []
        for other in growing:
            left, top, right, bottom = other
            shares_columns = min(right, x2) - max(left, x1) >= SHARED_WIDTH * min(right - left, x2 - x1)
            if shares_columns and y1 - bottom <= GAP * max(bottom - top, y2 - y1, right - left, x2 - x1) + 1:
                x1, y1, x2, y2 = min(left, x1), min(top, y1), max(right, x2), max(bottom, y2)
            else:
                (finished if y1 - bottom > WIDEST_GAP else apart).append(other)
        growing = [*apart, (x1, y1, x2, y2)]
    return finished + growing
