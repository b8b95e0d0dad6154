from edgecaps_runtime.profiling.latency import summarize


def test_percentiles_are_trtexecs():
    figures = summarize(range(100, 0, -1))
    assert figures == {"min": 1, "mean": 50.5, "median": 50.5, "p90": 90, "p95": 95, "p99": 99, "max": 100}
    assert summarize([3, 1, 2])["p90"] == 3
