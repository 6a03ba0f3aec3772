"""Which keywords a call passes, through `**` of dicts and of the caller's own `**kwargs`."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from worker.impact.source.flow import Flow
from worker.impact.source.modules import FunctionNode, Module, last_name, spelling, string
from worker.impact.source.values import Located

MAX_DEPTH = 30


@dataclass
class Keys:
    """Each key that may be there, with the places that put it in."""

    origins: dict[str, set[Located]] = field(default_factory=dict)
    complete: bool = True

    def add(self, other: "Keys") -> "Keys":
        for key, places in other.origins.items():
            self.origins[key] = self.origins.get(key, set()) | places
        self.complete &= other.complete
        return self

    def without(self, keys: set[str] | None) -> "Keys":
        """None takes out keys that we cannot name, so that none is sure to be left."""
        if keys is None:
            return Keys(complete=False)
        return Keys({key: places for key, places in self.origins.items() if key not in keys}, self.complete)


class Keywords:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._known: dict[ast.AST, Keys] = {}
        self._depth = 0
        self._uses: dict[Module, dict[tuple[ast.AST, str], list[ast.AST]]] = {}

    def passed(self, module: Module, call: ast.Call) -> Keys:
        keys = Keys()
        for keyword in call.keywords:
            keys.add(
                Keys({keyword.arg: {Located(module, keyword)}}) if keyword.arg else self.held(module, keyword.value)
            )
        return keys

    def at(self, module: Module, call: ast.Call) -> Keys:
        """As `passed`, with the call's own `**` among the origins of what it forwards."""
        keys = self.passed(module, call)
        for keyword in call.keywords:
            if not keyword.arg:
                keys.add(Keys({key: {Located(module, keyword)} for key in self.held(module, keyword.value).origins}))
        return keys

    def held(self, module: Module, node: ast.AST) -> Keys:
        """The keys of a dict, given as an expression or as a binding."""
        if node not in self._known:
            self._known[node] = Keys(complete=False)
            if self._depth < MAX_DEPTH:
                self._depth += 1
                self._known[node] = self._evaluate(module, node)
                self._depth -= 1
        return self._known[node]

    def _all(self, places: list[Located]) -> Keys:
        keys = Keys(complete=bool(places))
        for place in places:
            keys.add(self.held(*place))
        return keys

    def _among(self, module: Module, *nodes: ast.AST) -> Keys:
        return self._all([Located(module, node) for node in nodes])

    def _evaluate(self, module: Module, node: ast.AST) -> Keys:
        match node:
            case ast.Dict():
                keys = Keys()
                for key, value in zip(node.keys, node.values, strict=True):
                    keys.add(_one(module, key) if key else self.held(module, value))
                return keys
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                statement = module.parents[node]
                if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) and statement.value:
                    return Keys(complete=not isinstance(statement, ast.AugAssign)).add(
                        self.held(module, statement.value)
                    )
            case ast.Name() | ast.Attribute():
                return self._variable(module, node)
            case ast.BinOp(left=left, right=right) | ast.IfExp(body=left, orelse=right):
                return self._among(module, left, right)
            case ast.BoolOp():
                return self._among(module, *node.values)
            case ast.DictComp(generators=[loop]):
                return self._filtered(module, node, loop)
            case ast.Call():
                return self._result(module, node)
            case ast.arg():
                return self._parameter(module, node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self._among(module, *module.returns.get(node, []))
            case ast.alias():
                return self._all(self._flow.definitions(module, node))
        return Keys(complete=False)

    def _result(self, module: Module, call: ast.Call) -> Keys:
        name = last_name(call)
        if name in ("dict", "OrderedDict", "deepcopy") or (name == "copy" and call.args):
            return self.passed(module, call).add(self._among(module, *call.args) if call.args else Keys())
        if name in ("copy", "items") and isinstance(call.func, ast.Attribute):
            return self.held(module, call.func.value)
        return self._all([Located(each.module, each.node) for each in self._flow.callees(module, call)])

    def _filtered(self, module: Module, node: ast.DictComp, loop: ast.comprehension) -> Keys:
        """As in `{key: value for key, value in given.items() if value is not None}`."""
        key = spelling(node.key)
        keeps_keys = key and isinstance(loop.target, ast.Tuple) and spelling(loop.target.elts[0]) == key
        if not keeps_keys or any(spelling(each) == key for test in loop.ifs for each in ast.walk(test)):
            return Keys(complete=False)
        return self.held(module, loop.iter)

    def _parameter(self, module: Module, parameter: ast.arg) -> Keys:
        function = module.scope(parameter)
        keys = Keys(complete=False)
        if not isinstance(function, FunctionNode) or parameter is not function.args.kwarg:
            return keys.add(self._all(list(self._flow.arguments(module, parameter))))
        for caller in self._flow.callers.get(function, []):
            keys.add(self.passed(caller.module, caller.call))
        return keys.without({each.arg for each in function.args.args + function.args.kwonlyargs})

    def _variable(self, module: Module, node: ast.Name | ast.Attribute) -> Keys:
        bindings = self._flow.bindings(module, node)
        keys = self._all(bindings)
        name = spelling(node)
        homes = {(module, _home(module, node))} | {(each.module, _home(*each)) for each in bindings}
        mentions = [Located(where, each) for where, home in homes for each in self._mentions(where, home, name)]
        for where, mention in mentions:
            # What a function adds to its own variable later is not there yet.
            if where.scope(mention) is not module.scope(node) or module.position(mention) < module.position(node):
                keys.add(self._added(where, mention))
        for where, mention in mentions:
            keys = keys.without(self._removed(where, mention))
        return keys

    def _mentions(self, module: Module, home: ast.AST, name: str) -> list[ast.AST]:
        if module not in self._uses:
            self._uses[module] = defaultdict(list)
            for node in (*module.nodes(ast.Name), *module.nodes(ast.Attribute)):
                if isinstance(module.parents[node], ast.Subscript | ast.Attribute | ast.Call):
                    self._uses[module][_home(module, node), spelling(node)].append(node)
        return self._uses[module].get((home, name), []) if name else []

    def _added(self, module: Module, mention: ast.AST) -> Keys:
        parent = module.parents[mention]
        match parent, module.parents[parent]:
            case ast.Subscript(ctx=ast.Store(), slice=key), _:
                return _one(module, key)
            case ast.Attribute(attr="setdefault"), ast.Call(args=[key, *_]):
                return _one(module, key)
            case ast.Attribute(attr="update"), ast.Call() as call:
                return self.passed(module, call).add(self._among(module, *call.args) if call.args else Keys())
        return Keys(complete=not isinstance(parent, ast.Call))

    def _removed(self, module: Module, mention: ast.AST, depth: int = 0) -> set[str] | None:
        parent = module.parents[mention]
        match parent, module.parents[parent]:
            case (ast.Subscript(ctx=ast.Del(), slice=key), _) | (ast.Attribute(attr="pop"), ast.Call(args=[key, *_])):
                return {text} if (text := string(key)) else None
            case ast.Attribute(attr="clear" | "popitem"), _:
                return None
            case ast.Call() as call, _ if depth < 2:
                removed: set[str] = set()
                for callee in self._flow.callees(module, call):
                    for parameter in callee.node.args.args:
                        for inner in self._mentions(callee.module, callee.node, parameter.arg):
                            if (keys := self._removed(callee.module, inner, depth + 1)) is None:
                                return None
                            removed |= keys
                return removed
        return set()


def _one(module: Module, key: ast.AST) -> Keys:
    text = string(key)
    return Keys({text: {Located(module, key)}}) if text else Keys(complete=False)


def _home(module: Module, node: ast.AST) -> ast.AST:
    """Where the same spelling means the same dict: a class for `self.x`, else the variable's scope."""
    if isinstance(node, ast.Attribute) and last_name(node.value) in ("self", "cls"):
        return next((each for each in module.ancestors(node) if isinstance(each, ast.ClassDef)), module.tree)
    scope = module.scope(node)
    while isinstance(node, ast.Name) and scope is not module.tree and not module.bound_in(scope, node.id):
        scope = module.scope(scope)
    return scope
