"""A file's bytes as text, and the error for a file that cannot be read."""

import io
import json
import re

from worker.run import CannotVerify

PASSWORD = re.compile(r"(?<=://)[^/@\s]+@")


class Unreadable(CannotVerify):
    def __init__(self, path: str, line: int, fault: object) -> None:
        cause = str(fault).strip().partition("\n")[0].rstrip(".")
        cause = PASSWORD.sub("", cause).encode(errors="replace").decode()
        super().__init__(f"Cannot read {path}, line {line}: {cause}. Mend that line and run again.")


def decode(path: str, content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content), "surrogateescape")
    except UnicodeDecodeError as error:
        raise Unreadable(path, content.count(b"\n", 0, error.start) + 1, error.reason) from error


def text_of(path: str, content: bytes) -> str:
    """For reading only: every kind of line end becomes a newline."""
    return io.StringIO(decode(path, content), newline=None).read()
