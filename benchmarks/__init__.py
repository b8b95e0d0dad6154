"""Measurements that are too slow or too noisy for the tests. Run each as `python -m benchmarks.NAME`."""
