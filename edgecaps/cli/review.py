from edgecaps.config.review import ReviewOptions


def review(options: ReviewOptions) -> None:
    """Label collected crops, or check a history's crossings, in a browser."""
    from edgecaps.api.review import serve_review

    serve_review(options)
