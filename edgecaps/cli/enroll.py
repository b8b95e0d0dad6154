from edgecaps.cli.output import print_json
from edgecaps.config.models import EnrollOptions


def enroll(options: EnrollOptions) -> None:
    """Add or remove an arcface model's classes, with no training."""
    from edgecaps.api.enroll import enroll_classes

    classes = enroll_classes(options)
    if options.as_json:
        print_json({"model": str(options.out), "classes": classes})
    else:
        print(f"Wrote {options.out}, with {len(classes)} classes")
