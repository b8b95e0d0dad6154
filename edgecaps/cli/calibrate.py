from edgecaps.cli.output import print_json
from edgecaps.cli.process import prepare_opencv
from edgecaps.config.models import CalibrateOptions


def calibrate(options: CalibrateOptions) -> None:
    """Save a set of crops for INT8 calibration.

    The crops are sampled from DATA, and are balanced across classes if DATA has labels. Give the file to `edgecaps
    export --calibration`.
    """
    from edgecaps.api.calibrate import draw_calibration_set

    prepare_opencv()
    drawn = draw_calibration_set(options)
    if options.as_json:
        print_json({"out": str(options.out), "count": len(drawn), "labelled": drawn.labels is not None})
    else:
        print(f"Wrote {len(drawn)} crops to {options.out}")
