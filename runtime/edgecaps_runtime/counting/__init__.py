"""Analytics on top of tracks: counts at lines and zones, and readings of displays."""
