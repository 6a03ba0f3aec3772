"""Paths that count from the repository's root, which is `.`."""

import posixpath


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def upwards(folder: str) -> list[str]:
    return [folder] if folder in (".", "/") else [folder, *upwards(folder_of(folder))]


def join(folder: str, *paths: str) -> str:
    return posixpath.normpath(posixpath.join(folder, *paths).replace("\\", "/"))


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")
