"""An object of much the ground's own colour shows only as thin strokes. Those that lie side by side are one blob."""

from collections.abc import Sequence

from edgecaps_runtime.types import Box

WIDEST_GAP = 2  # pixels. Solid blobs stay apart at any gap, or walkers who pass each other would be one
SHARED_ROWS = 0.5  # of the shorter one's
LARGEST_SIDE, WIDEST_ASPECT = 18, 1.5  # of what they make together
WIDENING = 3  # pixels by which that may be wider than the known object there
SMALLEST_AREA = 4


def join_fragments(blobs: list[list[int]], is_thin: Sequence[bool], objects: Sequence[Box]) -> list[int]:
    """Takes rows of x1, y1, x2, y2, area. Returns the row that each now belongs to, and grows that row to hold it."""
    owners = list(range(len(blobs)))
    small = [
        row
        for row, (x1, y1, x2, y2, area) in enumerate(blobs)
        if area >= SMALLEST_AREA and x2 - x1 <= LARGEST_SIDE and y2 - y1 <= LARGEST_SIDE
    ]
    within_reach: list[int] = []
    for row in sorted(small, key=blobs.__getitem__):
        within_reach = [other for other in within_reach if blobs[other][2] + WIDEST_GAP >= blobs[row][0]]
        for other in within_reach:
            if (is_thin[row] or is_thin[other]) and (union := _union(blobs[other], blobs[row], objects)):
                owners[row], blobs[other] = other, union
                break
        else:
            within_reach.append(row)
    return owners


def _union(first: list[int], second: list[int], objects: Sequence[Box]) -> list[int] | None:
    """Of two blobs, from left to right, if it could be one object."""
    shared = min(first[3], second[3]) - max(first[1], second[1])
    if shared < SHARED_ROWS * min(first[3] - first[1], second[3] - second[1]):
        return None
    left, top, right, bottom = first[0], min(first[1], second[1]), max(first[2], second[2]), max(first[3], second[3])
    width, height = right - left, bottom - top
    if max(width, height) > LARGEST_SIDE or width > WIDEST_ASPECT * height:
        return None
    widths = [
        x2 - x1 for x1, y1, x2, y2 in objects if left <= (x1 + x2) / 2 <= right and top <= (y1 + y2) / 2 <= bottom
    ]
    if len(widths) > 1 or (widths and width > widths[0] + WIDENING):
        return None
    return [left, top, right, bottom, first[4] + second[4]]
