"""What a skill needs in order to run, installed for the sandbox."""
