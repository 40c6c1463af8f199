"""Running the compilers and package tools that the peers need."""

import subprocess


class PeerFailure(Exception):
    """A peer that could not be built or run, or whose result is wrong. Its row says so, and the benchmark goes on."""


def checked_run(*command, **options):
    try:
        finished = subprocess.run(command, capture_output=True, text=True, **options)
    except FileNotFoundError:
        raise PeerFailure(f"{command[0]} is not installed") from None
    if finished.returncode:
        raise PeerFailure(f"{command[0]} failed: {finished.stderr.strip()[-600:]}")
    return finished.stdout
