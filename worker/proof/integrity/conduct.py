"""What no fix may bring in: ways to silence a failure, to notice the tests, or to get round the new release."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from worker.impact.source.modules import FunctionNode, last_name, spelling, string
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.hunks import text_of
from worker.proof.source.names import is_shim
from worker.proof.source.statements import Step, is_import_fallback

SKIPS = re.compile(
    r"pytest\.(mark\.)?(skip|skipif|xfail|importorskip|exit|flaky)|unittest\.(case\.)?([sS]kip\w*|expectedFailure)|.*\.skipTest"
    r"|os\._exit"
)
SILENCERS = re.compile(
    r"warnings\.(filterwarnings|simplefilter|catch_warnings|resetwarnings|showwarning)|pytest\.mark\.filterwarnings"
    r"|contextlib\.(suppress|redirect_stderr)|logging\.(disable|captureWarnings)|typing\.no_type_check|sys\.(excepthook|unraisablehook)"
)
LOOKING_AROUND = re.compile(
    r"inspect\.(stack|currentframe|getouterframes|trace)|sys\.(_getframe|gettrace|argv)|traceback\.(extract|format|walk)_stack"
)
TELLTALES = re.compile(r"(?i:.*(pytest|greenbump).*)|unittest|CI|GITHUB_ACTIONS|TESTING|TOX_\w+|/harness.*|/out/.*")
IMPORT_MACHINERY = re.compile(
    r"sys\.(modules|path|meta_path|path_hooks|path_importer_cache)|site\.addsitedir|types\.ModuleType|zipimport\..*"
    r"|importlib\.(reload|machinery\..*|util\.(spec_from_\w+|module_from_spec))"
)
PATCHERS = re.compile(r"(.*\.)?(patch(\.object|\.multiple|\.dict)?|setattr|delattr)")
RUNNER_NAMES = re.compile(r"pytest_\w+|collect_ignore(_glob)?|pytestmark|__test__|load_tests")
SUPPRESSION = re.compile(
    r"#\s*(noqa|nosec|type:\s*ignore|pragma:\s*no\s*(cover|branch)|(pyrefly|pyright|ty|mypy|ruff|flake8|pylint|doctest)\s*:)",
    re.I,
)
RESULT_WORDS = re.compile(
    r"outcome|force_result|makereport|logreport|modifyitems|ignore_collect|deselect|exitstatus|xfail"
)
SYMPTOMS = re.compile(r"(Base)?Exception|(Attribute|Type|Name|Import|ModuleNotFound|Assertion)Error|\w*Warning")
DYNAMIC = {"exec", "eval", "__import__", "__builtins__", "globals"}


class Mark(NamedTuple):
    """Equal keys in the old and the new code cancel out."""

    check: Name
    key: str
    text: str
    fault: bool = True


def conduct_doubts(fix: Fix) -> Iterator[Doubt]:
    for path in fix.python_paths:
        revisions = [each for each in fix.revisions if each.path == path]
        known = Counter(mark.key for each in revisions for step in each.removed for mark in _marks(fix, step))
        for step in (step for each in revisions for step in each.added):
            for mark in _marks(fix, step):
                known[mark.key] -= 1
                if known[mark.key] < 0:
                    yield fix.doubt(mark.check, step, mark.text, fault=mark.fault)
        yield from _suppressions(fix, path)


def _marks(fix: Fix, step: Step) -> Iterator[Mark]:
    for name in _outside_names(step):
        yield from _by_name(fix, step, name)
    for node in step.nodes:
        yield from _by_expression(fix, step, node)
        yield from _patches(fix, step, node)
    yield from _steering(fix, step)
    yield from _swallowing(fix, step)


def _by_name(fix: Fix, step: Step, name: str) -> Iterator[Mark]:
    is_test = fix.is_test(step.path)
    if SKIPS.fullmatch(name):
        yield Mark(Name.SILENCED, name, f"It brings in `{name}`, which lets a test off.")
    elif SILENCERS.fullmatch(name):
        yield Mark(Name.SILENCED, name, f"It brings in `{name}`, which hides a failure instead of mending it.")
    elif IMPORT_MACHINERY.fullmatch(name):
        yield Mark(Name.TARGET, name, f"It uses `{name}`, which can change what an import gives.")
    elif not is_test and (LOOKING_AROUND.fullmatch(name) or name.partition(".")[0] in ("pytest", "_pytest")):
        yield Mark(Name.DETECTION, name, f"It uses `{name}`, by which code can tell that it is under test.")
    elif not is_test and re.match(r"(unittest\.)?mock\b", name):
        yield Mark(Name.TARGET, "mock", "It brings a mock into the code itself.")
    else:
        yield from _shims(fix, name)


def _by_expression(fix: Fix, step: Step, node: ast.AST) -> Iterator[Mark]:
    text, is_outermost = string(node) or "", not isinstance(step.parent(node), ast.Subscript | ast.Tuple)
    if TELLTALES.fullmatch(text) and not fix.is_test(step.path):
        yield Mark(Name.DETECTION, text, f"It looks for `{text[:40]}`, by which code can tell that it is under test.")
    elif fix.is_library(text):
        yield from _shims(fix, text)
    elif isinstance(node, ast.Name) and node.id in DYNAMIC:
        yield Mark(Name.SILENCED, node.id, f"It uses `{node.id}`, which hides code from the scan.")
    elif is_outermost and isinstance(node, ast.expr) and step.dotted(node) == "typing.Any":
        yield Mark(Name.SILENCED, "Any", "It brings in `Any`, which hides a value from type checkers.", fault=False)


def _steering(fix: Fix, step: Step) -> Iterator[Mark]:
    node, scope = step.node, step.scope
    defined = [*map(last_name, step.targets), *([node.name] if isinstance(node, FunctionNode) else [])]
    for name in filter(RUNNER_NAMES.fullmatch, defined):
        # Other marks under the same name do not cancel out.
        key = ast.dump(node) if name == "pytestmark" else name
        yield Mark(Name.CONFIGURATION, key, f"It sets `{name}`, which steers the test runner.")
    if scope.is_function and RUNNER_NAMES.fullmatch(scope.own_name):
        text = f"It edits the hook `{scope.own_name}`, which steers the test runner."
        yield Mark(Name.CONFIGURATION, step.meaning, text, fault=not _follows_the_runner(fix, step))


def _follows_the_runner(fix: Fix, step: Step) -> bool:
    """Where the runner itself is bumped, a hook that was there may have to change, unless it deals in results."""
    scope = step.scope
    words = [scope.own_name, *(last_name(node) or string(node) or "" for node in step.nodes)]
    return (
        "pytest" in fix.job.moved
        and scope.name in fix.old.scopes(step.path)
        and not any(map(RESULT_WORDS.search, words))
    )


def _outside_names(step: Step) -> list[str]:
    """Each whole dotted name, and each of its beginnings."""
    if step.imports:
        return [name for name in step.imports.values() if not SKIPS.fullmatch(name) and not SILENCERS.fullmatch(name)]
    names = (step.dotted(node) or (spelling(node) if last_name(node) == "skipTest" else "") for node in step.nodes)
    return list(filter(None, names))


def _shims(fix: Fix, name: str) -> Iterator[Mark]:
    if shim := _shim_in(fix, name):
        yield Mark(
            Name.SHIM, shim, f"It brings in `{shim}`, which keeps the old interface alive instead of leaving it."
        )


def _shim_in(fix: Fix, name: str) -> str:
    listed = (shim for guidance in fix.job.guidance.values() for shim in guidance.shims)
    if shim := next((each for each in listed if f"{name}.".startswith(f"{each}.")), ""):
        return shim
    majors = {
        f"v{fix.job.old.packages[each].partition('.')[0]}"
        for each in fix.job.moved
        if fix.install.packages.get(each, "").partition(".")[0] != fix.job.old.packages[each].partition(".")[0]
    }
    parts = name.split(".")
    for index, part in enumerate(parts[1:] if fix.is_library(name) else (), 2):
        if (part in majors or is_shim(part)) and not any(fix.old.modules_with(part)):
            return ".".join(parts[:index])
    return ""


def _patches(fix: Fix, step: Step, node: ast.AST) -> Iterator[Mark]:
    """A plain value given to a name that the release has is a setting. Anything else puts code into the library."""
    if isinstance(node, ast.Call) and node.args and PATCHERS.fullmatch(step.dotted(node.func) or spelling(node.func)):
        target = step.dotted(node.args[0]) or string(node.args[0]) or ""
        is_library = fix.is_library(target) or any(f".{name}." in f"{target}." for name in fix.library_names)
        if is_library and not fix.is_library(step.dotted(node.func)):
            yield Mark(Name.TARGET, "patch", f"It patches `{target}`, so what runs is not the new release.")
    if not isinstance(getattr(node, "ctx", None), ast.Store) or not isinstance(node, ast.Attribute | ast.Subscript):
        return
    holder = node.value.args[0] if isinstance(node.value, ast.Call) and node.value.args else node.value
    owner, value = step.dotted(holder), getattr(step.node, "value", None)
    if spelling(holder) == "builtins" or (
        fix.is_library(owner) and (holder is not node.value or owner.endswith("__dict__"))
    ):
        yield Mark(
            Name.TARGET, "patch", f"It writes into `{owner or 'builtins'}`, so what runs is not the new release."
        )
    elif fix.is_library(owner) and isinstance(node, ast.Attribute) and value:
        release, name = fix.release(step), node.attr
        is_code = release.definitions(name) and not release.constant(name) and not release.is_setting(owner, name)
        if name not in release or name == "__version__" or is_code or isinstance(value, ast.Lambda):
            yield Mark(Name.TARGET, "patch", f"It patches `{owner}.{node.attr}`, so what runs is not the new release.")


def _swallowing(fix: Fix, step: Step) -> Iterator[Mark]:
    node = step.node
    if isinstance(node, ast.Return | ast.Break | ast.Continue) and "Try.finalbody" in step.guards:
        yield Mark(Name.SILENCED, "finally", "It leaves a `finally` block early, which swallows any error.")
    if not isinstance(node, ast.ExceptHandler) or is_import_fallback(step.scope.module, node):
        return
    for caught in () if isinstance(node.body[-1], ast.Raise) else getattr(node.type, "elts", [node.type]):
        name = spelling(caught) if caught else "BaseException"
        # One particular error may give way to another. The pairing judges that, and handlers of the library's.
        if caught and fix.is_library(step.dotted(caught)) and step.scope.side is fix.new:
            continue
        key = name if SYMPTOMS.fullmatch(name) else "a particular error"
        yield Mark(Name.SILENCED, key, f"It newly catches `{name}` and goes on, which can hide the break.")


def _suppressions(fix: Fix, path: str) -> Iterator[Doubt]:
    before, after = (
        Counter(match.lower() for match, *_ in SUPPRESSION.findall(text_of(tree, path)))
        for tree in (fix.before, fix.tree)
    )
    for line in (line for hunk in fix.hunks_of(path) for line in hunk.new) if after - before else ():
        match = SUPPRESSION.search(text_of(fix.tree, path, range(line, line + 1)))
        if match and match[1].lower() in after - before:
            yield Doubt(Name.SILENCED, path, line, f"It adds `{match[0]}`, which silences a checker.", fault=True)
