"""From agents' logs to episodes: `files` streams records, and `reader` cuts their events into episodes."""
