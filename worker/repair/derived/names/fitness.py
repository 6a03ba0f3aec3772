"""Which names may be written into a repository, and how each is best spelled."""

import re
import sys

from worker.repair.derived.evidence.advice import is_retired
from worker.repair.derived.evidence.witness import Description
from worker.repair.derived.scene import Scene
from worker.repair.rewrite.source import is_within

UNSAFE = re.compile(r"unsafe|insecure|unverified|unchecked|danger", re.IGNORECASE)
COMPATIBILITY_LAYER = re.compile(r"\._?(v\d+|legacy|deprecated|old|vendor|vendored|tests?)\.")


def is_fit(scene: Scene, new: Description, instead_of: str) -> bool:
    """It exists, is not on its way out, and is no less safe than what it replaces."""
    if not new or is_retired(new) or new.name == instead_of:
        return False
    shims = [shim for guidance in scene.situation.job.guidance.values() for shim in guidance.shims]
    is_layer = COMPATIBILITY_LAYER.search(f"{new.name}.") and not COMPATIBILITY_LAYER.search(f"{instead_of}.")
    is_unsafe = UNSAFE.search(new.name) and not UNSAFE.search(instead_of)
    drops_safety = "safe" in instead_of.rpartition(".")[2].lower() and has_safe_sibling(scene, new)
    return not (is_layer or is_unsafe or drops_safety or any(is_within(new.name, shim) for shim in shims))


def has_safe_sibling(scene: Scene, new: Description) -> bool:
    """A library that offers `SafeReader` beside `Reader` says what it thinks of the latter."""
    owner, _, last = new.name.rpartition(".")
    return any(member.lower().replace("_", "") == f"safe{last.lower()}" for member in scene.new[owner].members)


def is_private(name: str) -> bool:
    return bool(re.search(r"(^|\.)_(?!_\w+__(\.|$))", name))


def best_spelling(new: Description, near: str = "") -> str:
    """Its shortest public address, as `module:name`. One in the module `near` saves an import."""
    owner, _, last = new.name.rpartition(".")
    if new.kind == "module" or new.module != owner:
        return new.spelled
    top = new.name.partition(".")[0]
    if not is_private(new.name) and (owner == near or top in sys.stdlib_module_names):
        return new.spelled
    same = [alias for alias in new.aliases if alias.endswith(f".{last}") and alias.startswith((top, top.lstrip("_")))]
    best = min([new.name, *same], key=lambda name: (is_private(name), name.count(".")))
    return ":".join(best.rsplit(".", 1))


def doubt_about(spelled: str, instead_of: str) -> str:
    name = spelled.replace(":", ".").rstrip(".")
    if is_private(name) and not is_private(instead_of):
        return f"`{name}` is private, so a later release may drop it without notice."
    return ""
