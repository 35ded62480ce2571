"""The state branch as one self-contained HTML page."""
