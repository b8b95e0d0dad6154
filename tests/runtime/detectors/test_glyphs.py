import numpy as np
import pytest

import edgecaps
from edgecaps_runtime.detectors.glyphs import GlyphDetector
from tests.helpers import digit_images
from tests.runtime.scenes import play, sheet


@pytest.mark.parametrize("light", [False, True])
def test_glyphs_reads_a_sheet_nearly_as_well_as_the_model_reads_files(trained, light):
    images, labels = digit_images(step=2)
    page, centres = sheet(images, np.random.default_rng(0).uniform(12, 40, len(images)), columns=25, light=light)
    recognizer = edgecaps.Recognizer(trained)
    objects = play([page], GlyphDetector, recognizer)[0].objects
    read = [
        [o.label for o in objects if o.box[0] - 4 <= x <= o.box[2] + 4 and o.box[1] <= y <= o.box[3]]
        for x, y in centres
    ]
    top1 = np.mean([found.label for found in recognizer.predict(images)] == labels)
    assert np.mean([found == [label] for found, label in zip(read, labels, strict=True)]) >= top1 - 0.03
    assert len(objects) <= 1.03 * len(images)
