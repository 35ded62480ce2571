"""Agents' logs. One module a format turns records into `events`, for imported transcripts and for rollouts.

`claude_session` and `codex_session` add what only a launch of ours needs: its ending, tokens and failure.
"""
