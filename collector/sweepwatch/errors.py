"""The failure that a person can fix, and how any other failure is described."""

import traceback


class Problem(Exception):
    """Its text is for the user, and says what is wrong. A command prints it and exits with 2."""


class NotFound(Problem):
    """What was asked for does not exist."""


def describe_failure(error: BaseException) -> str:
    """Return an unexpected error's traceback and type. Its text is left out, as it may quote a prompt or a hold."""
    return f"Traceback:\n{frames_of(error)}{type(error).__name__}"


def frames_of(error: BaseException) -> str:
    """Return the lines of an error's traceback, with those of the worker process that it came from."""
    return "".join(traceback.format_tb(error.__traceback__)) + getattr(error, "worker_frames", "")


def keep_frames(error: BaseException) -> None:
    """Store the traceback's lines on the error, since a traceback does not survive the way to another process."""
    error.__dict__["worker_frames"] = frames_of(error)
