"""The whole path on the embedded digits, with no network and no GPU."""
