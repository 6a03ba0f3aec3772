"""What pytest no longer calls: nose's `setup` and `teardown`, and hooks that take a `py.path`."""

import ast

from worker.impact.source.modules import FunctionNode, last_name
from worker.impact.source.values import Class, Ref
from worker.repair.playbooks.work import Work

NOSE_METHODS = ("setup", "teardown")
HOOK_PATHS = {
    "pytest_ignore_collect": ("path", "collection_path"),
    "pytest_collect_file": ("path", "file_path"),
    "pytest_pycollect_makemodule": ("path", "module_path"),
    "pytest_report_header": ("startdir", "start_path"),
    "pytest_report_collectionfinish": ("startdir", "start_path"),
}
PATH_ATTRIBUTES = {
    "ext": "{}.suffix",
    "basename": "{}.name",
    "purebasename": "{}.stem",
    "strpath": "str({})",
    "dirname": "str({}.parent)",
}


def native_setup(work: Work) -> None:
    draft, module = work.draft, work.module
    for holder in _test_classes(work):
        for method in (each for each in holder.body if isinstance(each, ast.FunctionDef) and each.name in NOSE_METHODS):
            if not method.decorator_list and not module.bound_in(holder, f"{method.name}_method"):
                draft.rename(method, f"{method.name}_method")
        own = ("self", "super", *map(last_name, holder.bases))
        for callee in (each.func for each in ast.walk(holder) if isinstance(each, ast.Call)):
            if isinstance(callee, ast.Attribute) and callee.attr in NOSE_METHODS and last_name(callee.value) in own:
                draft.insert(draft.span(callee)[1], "_method")


def pathlib_hooks(work: Work) -> None:
    draft, module = work.draft, work.module
    for hook in (each for each in module.nodes(ast.FunctionDef) if each.name in HOOK_PATHS):
        old, new = HOOK_PATHS[hook.name]
        parameters = {each.arg: each for each in hook.args.args}
        if old not in parameters or module.bound_in(hook, new) or len(module.bound_in(hook, old)) > 1:
            continue
        if not work.may_edit(hook, [hook.name]):
            continue
        draft.replace(parameters[old], new)
        for use in (each for each in ast.walk(hook) if isinstance(each, ast.Name) and each.id == old):
            match module.parents[use]:
                case ast.Attribute(attr=name) as attribute if name in PATH_ATTRIBUTES:
                    draft.replace(attribute, PATH_ATTRIBUTES[name].format(new))
                case ast.keyword(arg="fspath") as keyword:
                    draft.replace(keyword, f"path={new}")
                case _:
                    draft.replace(use, new)


def _test_classes(work: Work) -> list[ast.ClassDef]:
    """Those with tests, and their bases in the same file. unittest's never had these methods called."""
    found: dict[ast.ClassDef, None] = {}
    for node in work.module.nodes(ast.ClassDef):
        lineage = work.kinds.lineage(Class(work.module, node))
        classes = [each for each in lineage if isinstance(each, Class)]
        methods = [each for cls in classes for each in cls.node.body if isinstance(each, FunctionNode)]
        has_tests = node.name.startswith("Test") and any(each.name.startswith("test") for each in methods)
        if has_tests and not any(isinstance(each, Ref) and each.spelled.endswith("TestCase") for each in lineage):
            found |= dict.fromkeys(each.node for each in classes if each.module is work.module)
    return list(found)
