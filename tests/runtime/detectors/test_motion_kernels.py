import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.detectors.motion.blobs import BLOB, Scoring, find_shadows, score_blobs
from edgecaps_runtime.detectors.motion.components import label_components
from edgecaps_runtime.detectors.motion.foreground import find_excess, find_foreground
from edgecaps_runtime.detectors.motion.outlines import Outlining, outline
from edgecaps_runtime.detectors.motion.strokes import Strokes, join_strokes
from edgecaps_runtime.imaging.boxes import NO_BOXES
from tests.runtime.planes import masks, planes

pytestmark = pytest.mark.kernel
THREE, FIVE, INNER = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8), np.s_[1:-1, 1:-1]


@given(planes(3))
def test_the_excess_is_the_change_less_the_reach_of_the_background(pictures):
    change, grey, ground = pictures
    excess = np.zeros_like(change)
    find_excess(change, grey, ground, excess, 0.0, 2)
    reach = np.where(grey > ground, cv2.dilate(ground, THREE) - ground, ground - cv2.erode(ground, THREE))
    assert np.array_equal(excess[INNER], (change - (reach.astype(int) - 2).clip(0)).clip(0)[INNER])


@given(planes(3))
def test_the_foreground_agrees_with_opencv(pictures):
    change, excess, spread = pictures
    mask = np.zeros_like(change)
    find_foreground(change, excess, spread, mask, 13.0, 0.75, 0.375)
    levels = np.maximum(0.75 * spread, 13) // 1
    is_seeded = cv2.dilate(excess, THREE) >= levels // 2
    expected = is_seeded & (change > np.maximum(levels, 0.375 * cv2.dilate(change, FIVE)))
    assert np.array_equal(mask[INNER], expected[INNER])
    assert mask.sum() == mask[INNER].sum()


@given(masks())
def test_components_agree_with_opencv(mask):
    stats = cv2.connectedComponentsWithStats(mask)[2][1:]
    expected = [[x, y, x + width, y + height] for x, y, width, height, area in stats.tolist() if area >= 2]
    found = label_components(mask, 0, 2)
    assert sorted(found[:, :4].tolist()) == sorted(expected)
    assert all(label in mask[y1, x1:x2] for x1, y1, x2, _, label in found)


@pytest.mark.parametrize(("gap", "count"), [(1, 2), (2, 1)])
def test_components_are_connected_across_empty_rows(gap, count):
    mask = np.zeros((12, 12), np.uint8)
    mask[2:4, 3:6] = mask[6:8, 3:6] = 1
    assert len(label_components(mask, gap, 1)) == count


def test_a_mask_of_nothing_but_noise_is_cut_short():
    noise = np.pad(np.indices((60, 80)).sum(axis=0) % 2, 1).astype(np.uint8)
    ((_, top, _, bottom, _),) = label_components(noise, 0, 1)
    assert top == 1 < bottom < 30


@given(masks())
def test_a_small_component_is_outlined_by_its_bounding_box(mask):
    components, light = label_components(mask, 0, 1), np.full_like(mask, 200)
    small = components[(components[:, 2:4] - components[:, :2]).max(axis=1) <= Outlining().rim]
    assert outline(small, mask, light, light // 2, NO_BOXES, Outlining()).tolist() == small[:, :4].tolist()


def test_a_wire_between_two_large_objects_is_cut():
    mask = np.zeros((60, 100), np.uint8)
    mask[10:50, 10:30] = mask[10:50, 60:90] = mask[30:32, 30:60] = 1
    boxes = outline(label_components(mask, 0, 1), mask, 200 * mask, np.zeros_like(mask), NO_BOXES, Outlining())
    assert boxes.tolist() == [[10, 10, 30, 50], [60, 10, 90, 50]]


@given(planes(6, smallest=5))
def test_a_blob_scores_by_the_evidence_of_its_pixels(pictures):
    change, excess, spread, grey, ground, _ = (np.ascontiguousarray(plane[:, :20]) for plane in pictures)
    mask = np.pad(np.ones_like(change)[INNER], 1)
    rules = Scoring(min_score=0.0, still=0.0, fresh=0.0)
    box = np.array([[1.0, 1, mask.shape[1] - 1, len(mask) - 1]])
    (blob,) = score_blobs(box, mask, change, excess, spread, grey, ground, grey, 13.0, 0.5, rules)
    evidence = (excess / np.maximum(0.5 * spread, 13) - 1).clip(0, rules.max_evidence)[INNER]
    rim = evidence.size - evidence[INNER].size
    half = rules.half + rules.half_per_outline * rim
    assert blob["score"] == pytest.approx(evidence.sum() / (evidence.sum() + half))
    assert blob["is_light"] == ((grey > ground)[INNER].mean() > 0.5)


@given(st.booleans(), st.integers(1, 20), st.integers(1, 20))
def test_a_still_blob_is_a_ghost_if_its_edges_are_in_the_background(has_left, x, y):
    mask = np.zeros((31, 31), np.uint8)
    mask[y : y + 10, x : x + 10] = 1
    change, plain = 100 * mask, np.zeros_like(mask)
    grey, ground = (plain, change) if has_left else (change, plain)
    box = np.array([[x, y, x + 10, y + 10]], float)
    (blob,) = score_blobs(box, mask, change, change, plain, grey, ground, grey, 13.0, 1.0, Scoring())
    assert blob["is_ghost"] == has_left


@pytest.mark.parametrize(("is_thin", "expected"), [(True, [[0, 0, 6, 12]]), (False, [[0, 0, 2, 12], [4, 0, 6, 12]])])
def test_only_thin_blobs_are_joined_as_strokes(is_thin, expected):
    blobs = np.zeros(2, BLOB)
    blobs["box"], blobs["is_thin"] = [[0, 0, 2, 12], [4, 0, 6, 12]], is_thin
    assert join_strokes(blobs, NO_BOXES, Strokes())["box"].tolist() == expected


def test_shade_is_a_shadow_only_beside_something_else():
    blobs = np.zeros(3, BLOB)
    blobs["box"], blobs["is_shade"] = [[0, 0, 6, 12], [8, 9, 20, 12], [40, 9, 52, 12]], [False, True, True]
    assert find_shadows(blobs).tolist() == [False, True, False]


@pytest.mark.parametrize("is_pair", [True, False])
def test_a_tiny_blob_with_a_valley_is_parted_only_if_it_holds_two_tracks(is_pair):
    mask, pair = np.zeros((30, 30), np.uint8), [[5, 5, 10, 21], [11, 5, 16, 21]]
    mask[5:21, 5:10] = mask[5:21, 11:16] = mask[10:13, 10] = 1
    predicted = np.array(pair if is_pair else pair[:1], float)
    boxes = outline(label_components(mask, 0, 1), mask, 200 * mask, np.zeros_like(mask), predicted, Outlining())
    assert boxes.tolist() == (pair if is_pair else [[5, 5, 16, 21]])
