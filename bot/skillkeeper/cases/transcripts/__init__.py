"""From agents' logs to episodes: `files` streams records, one module a format turns them into events."""
