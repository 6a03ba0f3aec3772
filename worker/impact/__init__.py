"""Which lines a bump breaks, whether or not a test reaches them."""

from worker.impact.scanner import scan, still_broken
from worker.impact.tracebacks import from_failures

__all__ = ["from_failures", "scan", "still_broken"]
