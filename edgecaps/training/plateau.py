"""Early stopping that keeps the last decay of the learning rate, since that gives much of a training's gain."""

import logging
from collections.abc import Sequence

log = logging.getLogger(__name__)

MIN_GAIN = 0.01  # of the loss
# Shares of the planned training: a plateau lasts PATIENCE, and the last COOL_DOWN is never skipped.
PATIENCE, COOL_DOWN = 0.25, 0.25


def periods_to_skip(validation_losses: Sequence[float], done: int, planned: int) -> int:
    """Returns how many rounds or epochs lie before the cool-down if the loss has stopped falling, and else 0."""
    patience = max(round(PATIENCE * planned), 1)
    earlier, latest = validation_losses[:-patience], validation_losses[-patience:]
    skipped = planned - done - max(round(COOL_DOWN * planned), 1)
    if skipped <= 0 or not earlier or min(latest) < (1 - MIN_GAIN) * min(earlier):
        return 0
    log.info("Validation has stopped gaining, so training skips to its last part.")
    return skipped
