"""What an expression may hold, as far as the source shows."""

import ast
from dataclasses import dataclass, field
from typing import NamedTuple

from worker.impact.source.modules import FunctionNode, Module

# Steps besides attribute names. The probe reads the same words.
CALL = "()"
ITEM = "[]"
EACH = "<each>"
ENTER = "<enter>"
INSTANCE = "<instance>"  # of a class or an annotation: a subclass's would do
DERIVED = "<derived>"  # a class of the repository that inherits from this one
MAX_STEPS = 12


@dataclass(frozen=True, order=True)
class Ref:
    """Something outside the repository: a module to import, and the steps from there."""

    module: str
    steps: tuple[str, ...] = ()
    # One of several ways to the same end, such as an import and its fallback: it is enough that one works.
    rival: bool = field(default=False, compare=False)
    fallback: bool = field(default=False, compare=False)  # a rival that is imported only if the others fail

    def then(self, *steps: str) -> "Ref":
        return Ref(self.module, self.steps + steps, self.rival, self.fallback)

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]

    @property
    def dotted(self) -> str:
        """Its name, or "" if it is reached through a call or the like."""
        return ".".join([self.module, *self.steps]) if all(step.isidentifier() for step in self.steps) else ""

    @property
    def spelled(self) -> str:
        """Its name with calls left out, such as `acme.Client.send`."""
        return ".".join([self.module, *(step for step in self.steps if step.isidentifier())])


class Place(NamedTuple):
    """A module or package of the repository."""

    place: str


@dataclass(frozen=True)
class Class:
    module: Module
    node: ast.ClassDef


@dataclass(frozen=True)
class Instance:
    of: Class
    above: bool = False  # seen through `super()`


@dataclass(frozen=True)
class Function:
    module: Module
    node: FunctionNode
    bound: bool = False


class Located(NamedTuple):
    module: Module
    node: ast.AST


Value = Ref | Place | Class | Instance | Function | None  # None stands for anything unknown
Values = tuple[Value, ...]
UNKNOWN: Values = (None,)


def refs(values: Values) -> tuple[Ref, ...]:
    return tuple(value for value in values if isinstance(value, Ref))
