"""PyJWT 2 ignores the options `require_exp`, `require_iat` and `require_nbf`, and reads one list."""

import ast

from worker.impact.source.modules import string
from worker.repair.playbooks.draft import is_constant
from worker.repair.playbooks.work import Work

CLAIMS = {f"require_{claim}": claim for claim in ("exp", "iat", "nbf")}


def required_claims(work: Work) -> None:
    draft = work.draft
    for options in work.module.nodes(ast.Dict):
        entries = list(zip(options.keys, options.values, strict=True))
        required = [
            (key, value) for key, value in entries if key and string(key) in CLAIMS and is_constant(value, True)
        ]
        if not required or "require" in map(string, options.keys) or not work.kinds.is_imported_by(work.module):
            continue
        claims = ", ".join(f"{draft.quote}{CLAIMS[string(key) or '']}{draft.quote}" for key, _ in required)
        (key, value), *others = required
        draft.replace((draft.span(key)[0], draft.span(value)[1]), f"{draft.quote}require{draft.quote}: [{claims}]")
        for _, value in others:
            previous = options.values[options.values.index(value) - 1]
            draft.replace((draft.span(previous)[1], draft.span(value)[1]), "")
