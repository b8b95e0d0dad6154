"""Random pictures for the tests of kernels."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def planes(draw, count, channels=(), smallest=1):
    """So many uint8 pictures of one size. Their widths reach past the length of a vector register."""
    shape = draw(st.integers(smallest, 12)), draw(st.integers(smallest, 70)), *channels
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    return [rng.integers(0, draw(st.sampled_from([4, 60, 256])), shape, np.uint8) for _ in range(count)]


@st.composite
def masks(draw):
    """Planes of 0 and 1 whose outermost pixels are 0, and that are sparse enough not to be taken for noise."""
    height, width = draw(st.integers(1, 40)), draw(st.integers(1, 90))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    seeds = rng.random((height, width)) < draw(st.floats(0, 0.05))
    return np.pad(seeds | np.roll(seeds, 1, axis=1) & (rng.random(seeds.shape) < 0.7), 1).astype(np.uint8)
