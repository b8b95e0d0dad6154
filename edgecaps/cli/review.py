from edgecaps.config.review import ReviewOptions


def review(options: ReviewOptions) -> None:
    """Label crops or check counts in a browser.

    Given a folder from `edgecaps collect`, the page lets you label its crops. Given a history file, it lets you check a
    random sample of the counted crossings.
    """
    from edgecaps.api.review import serve_review

    serve_review(options)
