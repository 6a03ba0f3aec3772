"""The only place where a repository's or a dependency's code runs."""

from sandbox.ahead import Ahead
from sandbox.box import HOME, Box, Limits, hand_over
from sandbox.isolation import check_isolation
from sandbox.process import Result, SandboxUnavailable, run

__all__ = ["HOME", "Ahead", "Box", "Limits", "Result", "SandboxUnavailable", "check_isolation", "hand_over", "run"]
