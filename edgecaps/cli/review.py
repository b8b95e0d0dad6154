from edgecaps.config.live import ReviewOptions


def review(options: ReviewOptions) -> None:
    """Label collected crops in a browser."""
    from edgecaps.api.review import review_crops

    review_crops(options)
