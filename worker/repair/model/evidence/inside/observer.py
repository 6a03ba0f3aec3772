"""Notes which of the repository's functions a test runs, and which library functions those call directly."""

from __future__ import annotations

import sys
import threading
from types import CodeType, FrameType

_seen: dict[CodeType, None] = {}


def _on_event(frame: FrameType, event: str, argument: object) -> None:
    if event == "call":
        caller = frame.f_back
        if frame.f_code.co_filename[:5] == "/src/" or (caller and caller.f_code.co_filename[:5] == "/src/"):
            _seen[frame.f_code] = None


def drain() -> list[str]:
    rows = [f"{code.co_firstlineno} {code.co_filename}" for code in list(_seen) if code.co_name[:1] != "<"]
    _seen.clear()
    return rows


threading.setprofile(_on_event)
sys.setprofile(_on_event)
