"""Picks the passages that speak of some names, and the words in them worth quoting."""

import math
import re
from collections.abc import Sequence

from worker.sources.passage import Passage

MAX_PASSAGE_CHARACTERS = 700
MIN_PASSAGE_CHARACTERS = 50  # where only its heading names the term
MAX_QUOTE_CHARACTERS = 300
MAX_TERMS = 30
TELLS_OF_A_BREAK = re.compile(
    r"remov|renam|\breplac|instead|no longer|deprecat|moved|dropp|breaking|incompatib|migrat|\bnow |\bmust |changed to",
    re.IGNORECASE,
)
HOUSEKEEPING = re.compile(r"\W*(Fix(e[ds])?|Bump|Typing|BUG|TST|MAINT|DOC)\b")
LIST_OF_CREDITS = re.compile(r"(merged )?pull requests|contributors", re.IGNORECASE)
DIRECTIVE = re.compile(r"^\.\. .*", re.MULTILINE)
EXAMPLE = re.compile(r"```.*?(```|\Z)", re.DOTALL)
CODE_MARKS = r"(?:(?<=[`.]){0}(?!-){1}|(?<![\w-]){0}(?=[`(=]))"


class Term:
    """A dotted name matches by its last part, and better with what stands before it."""

    def __init__(self, text: str, is_prose: bool) -> None:
        *owners, self.name = text.strip("`() .").split(".")
        self.owner = owners[-1] if owners else ""
        escaped = re.escape(self.name)
        self._is_prose = is_prose
        # What is said of a member, such as `Client.send`, is not said of its class.
        end = r"(?!\w|\.\w)" if self.name.istitle() and not is_prose else r"(?!\w)"
        self.anywhere = re.compile(rf"(?<!\w){escaped}{end}", re.IGNORECASE if is_prose else 0)
        # A name that is also a word, such as `url`, counts only where it is written as code.
        is_word = re.fullmatch(r"[A-Za-z][a-z]{0,9}", self.name) and not is_prose
        self.pattern = re.compile(CODE_MARKS.format(escaped, end)) if is_word else self.anywhere

    def weight(self, passage: Passage) -> float:
        text = f"{passage.heading}\n{passage.text}"
        if not (self._is_prose or self.name in text) or not self.pattern.search(text):
            return 0
        if self.owner and re.search(rf"{re.escape(self.owner)}\.{re.escape(self.name)}(?!\w)", text):
            return 3
        in_text = bool(self.pattern.search(EXAMPLE.sub("", passage.text)))
        if not (in_text or self._is_prose or self.pattern.search(passage.heading)):
            return 0
        if not in_text and len(DIRECTIVE.sub("", passage.text)) < MIN_PASSAGE_CHARACTERS:
            return 0
        return (1 if in_text else 0.6) + (0.5 if self.owner and self.owner in text else 0)


def best(passages: Sequence[Passage], terms: Sequence[str], limit: int, *, is_prose: bool = False) -> list[Passage]:
    """Each passage chosen makes its terms count for less, so that the choice covers as many as it can."""
    wanted = _terms(terms, is_prose)
    # A bug fix that happens to name a term is no guidance, and would keep us from looking further.
    passages = [passage for passage in passages if is_prose or _tells_of_a_break(passage)]
    weights: dict[int, dict[Term, float]] = {}
    for term in wanted:
        hits = {index: weight for index, passage in enumerate(passages) if (weight := term.weight(passage))}
        for index, weight in hits.items():
            weights.setdefault(index, {})[term] = weight * _merit(passages[index]) / math.log2(1 + len(hits))
    chosen: dict[str, Passage] = {}
    worth = dict.fromkeys(wanted, 1.0)
    while weights and len(chosen) < limit:
        index = max(weights, key=lambda n: (sum(weight * worth[term] for term, weight in weights[n].items()), -n))
        matched = weights.pop(index)
        for term in matched:
            worth[term] *= 0.4
        text = _around(passages[index].text, max(matched, key=matched.__getitem__))
        cut = passages[index]._replace(text=text)
        chosen.setdefault(cut._replace(heading="").plain, cut)
    return list(chosen.values())


def quote(passage: Passage, terms: Sequence[str]) -> str:
    """Consecutive words of the passage, from the sentence that names a term."""
    text = " ".join(passage.text.split()).lstrip("-*+ ")
    if len(text) <= MAX_QUOTE_CHARACTERS:
        return text
    hit = next((match.start() for term in _terms(terms, False) if (match := term.pattern.search(text))), 0)
    sentence = text.rfind(". ", 0, hit)
    start = sentence + 2 if sentence >= 0 else 0
    if hit - start > MAX_QUOTE_CHARACTERS // 2:
        start = text.rfind(" ", 0, hit) + 1
    words = text[start : start + MAX_QUOTE_CHARACTERS]
    if start + len(words) == len(text):
        return words
    end = words.rfind(". ", hit - start)
    return words[: end + 1] if end >= 0 else words.rpartition(" ")[0]


def _terms(texts: Sequence[str], is_prose: bool) -> list[Term]:
    """A name such as `v2` is left out, since it would match every heading of that release."""
    terms = (Term(text, is_prose) for text in list(dict.fromkeys(texts))[:MAX_TERMS])
    return [term for term in terms if len(term.name) > 1 and not re.fullmatch(r"v?\d+", term.name)]


def _merit(passage: Passage) -> float:
    """Short passages that tell of a break come first."""
    return (1 + _tells_of_a_break(passage)) / (1 + min(len(passage.text), MAX_PASSAGE_CHARACTERS) / 1500)


def _tells_of_a_break(passage: Passage) -> bool:
    if HOUSEKEEPING.match(passage.text) or LIST_OF_CREDITS.match(passage.heading):
        return False
    return any(map(TELLS_OF_A_BREAK.search, (passage.heading, passage.text, passage.origin or passage.url)))


def _around(text: str, term: Term) -> str:
    """Of a long passage, such as a table, the lines from the one that names the term."""
    if len(text) <= MAX_PASSAGE_CHARACTERS:
        return text
    hit = match.start() if (match := term.pattern.search(text)) else 0
    if hit < MAX_PASSAGE_CHARACTERS // 3:
        start = 0
    elif hit - (start := text.rfind("\n", 0, hit) + 1) > MAX_PASSAGE_CHARACTERS // 2:
        start = hit
    cut = text[start : start + MAX_PASSAGE_CHARACTERS]
    return cut[: cut.rfind("\n")] if cut.rfind("\n") > hit - start else cut
