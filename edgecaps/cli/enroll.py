from edgecaps.cli.output import print_json
from edgecaps.config.models import EnrollOptions


def enroll(options: EnrollOptions) -> None:
    """Add or remove a model's classes without training.

    The model must have been trained with --head arcface. A few images of each new class are enough.
    """
    from edgecaps.api.enroll import enroll_classes

    classes = enroll_classes(options)
    if options.as_json:
        print_json({"model": str(options.out), "classes": classes})
    else:
        print(f"Wrote {options.out}, with {len(classes)} classes")
