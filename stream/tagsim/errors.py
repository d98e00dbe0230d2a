"""Failures that a user can act on."""


class TagsimError(Exception):
    """Ends a command with its message and exit code 1. The message names the way on."""
