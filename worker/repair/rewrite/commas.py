"""Adding to and removing from a comma-separated list, so that its layout and its comments stay."""

from collections.abc import Sequence
from typing import TypeVar, cast

import libcst as cst

Item = TypeVar("Item", bound=cst.Arg | cst.ImportAlias | cst.Param | cst.BaseElement | cst.BaseDictElement)


def without(items: Sequence[Item], index: int) -> list[Item]:
    kept = [*items[:index], *items[index + 1 :]]
    if not kept or index == 0:
        return kept
    before, gone = _line_break(items[index - 1]), _line_break(items[index])
    previous = items[index - 1]
    if before and gone:
        lines = [*before.empty_lines, *gone.empty_lines]
        space = gone.with_changes(first_line=before.first_line, empty_lines=lines)
        kept[index - 1] = _with(previous, comma=cst.Comma(whitespace_after=space))
    elif gone or (index == len(kept) and not (before and before.first_line.comment)):
        kept[index - 1] = _ending_like(previous, items[index])
    return kept


def with_item(items: Sequence[Item], item: Item, index: int, opening: cst.CSTNode | None = None) -> list[Item]:
    """`opening` is the whitespace after the bracket, which shows whether each item has a line of its own."""
    if not items:
        return [item]
    pattern = _line_break(items[-2]) if len(items) > 1 else opening
    space: cst.BaseParenthesizableWhitespace = cst.SimpleWhitespace(" ")
    if isinstance(pattern, cst.ParenthesizedWhitespace) and (len(items) > 1 or _line_break(items[-1])):
        space = pattern.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
    if index < len(items):
        return [*items[:index], _with(item, comma=cst.Comma(whitespace_after=space)), *items[index:]]
    last, item = items[-1], _ending_like(item, items[-1])
    if (closing := _line_break(last)) and isinstance(space, cst.ParenthesizedWhitespace):
        space = space.with_changes(first_line=closing.first_line)
        plain = closing.with_changes(first_line=cst.TrailingWhitespace())
        item = _with(item, comma=cst.Comma(whitespace_after=plain))
    last = _ending_like(last, _with(item, comma=cst.Comma(whitespace_after=space)), trailing=False)
    return [*items[:-1], last, item]


def _line_break(item: Item) -> cst.ParenthesizedWhitespace | None:
    space = item.comma.whitespace_after if isinstance(item.comma, cst.Comma) else None
    return space if isinstance(space, cst.ParenthesizedWhitespace) else None


def _ending_like(item: Item, other: Item, trailing: bool = True) -> Item:
    ending: dict[str, object] = {"comma": other.comma}
    for name in ("whitespace_after_arg", "whitespace_after_param"):
        if hasattr(item, name):
            ending[name] = getattr(other, name) if trailing else cst.SimpleWhitespace("")
    return _with(item, **ending)


def _with(item: Item, **changes: object) -> Item:
    return cast(Item, item.with_changes(**changes))
