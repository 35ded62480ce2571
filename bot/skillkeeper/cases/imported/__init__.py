"""From redacted episodes to cases, which wait on this machine until the user has approved them."""
