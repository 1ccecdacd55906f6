"""Works out what each statement of a notebook may read and change, without running it.

The statements are interpreted over abstract values. A value is the set of objects that it may
share data with, the notebook's functions that it may call, and the library names that it may be.
Wherever there is doubt, a statement is taken to do more.
"""

import ast
import builtins
import itertools
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from grader.protocol.messages import NUMPY_RANDOM, OTHER_RANDOM
from grader.slicing import libraries
from grader.slicing.abstract import NOTHING, Code, Scope, Value, join
from grader.slicing.libraries import Behaviour

_MAX_PATHS = 8
_MAX_SECONDS = 0.5
"""The processor time after which the notebook is simply run."""
_REACHES_ALL_NAMES = re.compile(
    r"globals|locals|vars|eval|exec|get_ipython|__main__|__import__|In|Out|_i*\d+|_ih|_oh"
    r"|__globals__|f_globals|user_ns|_getframe|currentframe|modules"
)


class TooDynamic(Exception):
    """The notebook can reach its variables in ways that the analysis does not follow."""


@dataclass
class Effects:
    """What one top-level statement may do."""

    reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    replaces: set[str] = field(default_factory=set)
    """The names of `binds` whose earlier values are gone if the statement succeeds."""
    uses: set[int] = field(default_factory=set)
    """The objects that it may look at."""
    changes: set[int] = field(default_factory=set)
    changes_process: bool = False
    may_draw: bool = False


class Analysis:
    """Follows a notebook from top to bottom."""

    def __init__(self) -> None:
        self.functions: set[int] = set()
        """The objects that are plain functions, and so hold no data."""
        self._globals = Scope()
        self._contents: dict[int, Value] = {}
        self._objects: dict[ast.AST, int] = {}
        self._numbers = itertools.count()
        self._consumed: set[int] = set()
        """The objects that are changed by being used, such as iterators."""
        self._figures: set[int] = set()
        self._open_figures: set[int] = set()
        self._escaped = NOTHING
        """All that unknown code has been given, and may use whenever it runs again."""
        self._running: set[ast.stmt] = set()
        self._deadline = time.process_time() + _MAX_SECONDS
        self._effects = Effects()

    def next_cell(self) -> None:
        self._open_figures = set()

    def of_statement(self, statement: ast.stmt) -> Effects:
        effects = self._begin(Effects())
        self._execute(statement, self._globals, is_sure=True)
        if effects.changes_process:
            self._use_escaped()
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(attr="random"), "seed"), [_])):
                if NUMPY_RANDOM in effects.binds:
                    effects.reads.discard(NUMPY_RANDOM)
                    effects.replaces.add(NUMPY_RANDOM)
        return effects

    def of_unknown_code(self, words: Iterable[str], binds: Iterable[str] = ()) -> Effects:
        """The effects of code that is known only by its words: a test, a check or a magic."""
        effects = self._begin(Effects(changes_process=True, may_draw=True))
        words = set(words)
        known = [self._load(word, self._globals) for word in words if word in self._globals.names]
        effects.reads |= words | ({NUMPY_RANDOM, OTHER_RANDOM} if "random" in words else set())
        result = join([self._call_all(value, self._new(ast.Pass())) for value in known])
        self._use_escaped()
        for name in binds:
            self._store(
                name, result | join(known) | self._new(ast.Pass(), "foreign"), self._globals
            )
        return effects

    def _begin(self, effects: Effects) -> Effects:
        self._effects, self._objects = effects, {}
        return effects

    def _use_escaped(self) -> None:
        self._effects.uses |= self._escaped.objects
        self._call_all(self._escaped, replace(self._escaped, code=frozenset()))

    def _execute(self, node: ast.AST, scope: Scope, is_sure: bool = False) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope, is_sure)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._store(node.name, self._define(node, scope), scope, is_sure)
            case ast.Assign(targets, value):
                assigned = self._evaluate(value, scope)
                for target in targets:
                    self._assign(target, assigned, scope, is_sure)
            case ast.AnnAssign(target, annotation, value):
                self._evaluate(annotation, scope)
                if value:
                    self._assign(target, self._evaluate(value, scope), scope, is_sure)
            case ast.AugAssign(target, _, value):
                old, added = self._evaluate(target, scope), self._evaluate(value, scope)
                self._call_all(old | added)
                self._change(old, added if isinstance(node.op, ast.Add | ast.BitOr) else NOTHING)
                self._assign(target, old | self._new(node), scope)
            case ast.Delete(targets):
                for target in targets:
                    self._assign(target, self._evaluate(target, scope), scope)
            case ast.Global(names) | ast.Nonlocal(names):
                scope.outer.update(names)
            case ast.Return(ast.expr() as value):
                scope.result |= self._evaluate(value, scope)
            case ast.For(target, items) | ast.AsyncFor(target, items):
                self._assign(target, self._iterate(items, scope), scope)
                self._execute_all([*node.body, *node.body, *node.orelse], scope)
            case ast.While(test):  # twice, for what one round leaves to the next
                self._execute_all([test, *node.body, test, *node.body, *node.orelse], scope)
            case ast.withitem(manager, target):
                entered = self._iterate(manager, scope)
                self._change(entered)
                if target:
                    self._assign(target, entered, scope)
            case ast.Match(subject, cases):
                matched = self._iterate(subject, scope)
                for part in (part for case in cases for part in ast.walk(case.pattern)):
                    if name := getattr(part, "name", None) or getattr(part, "rest", None):
                        self._store(name, matched, scope)
                self._execute_all(cases, scope)
            case ast.expr():
                self._evaluate(node, scope)
            case _:
                if isinstance(node, ast.ExceptHandler) and node.name:
                    self._store(node.name, self._new(node), scope)
                self._execute_all(ast.iter_child_nodes(node), scope)

    def _execute_all(self, nodes: Iterable[ast.AST], scope: Scope) -> None:
        for node in nodes:
            self._execute(node, scope)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope, is_sure: bool) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                name, path = alias.asname or alias.name, f"{node.module}.{alias.name}"
            else:
                name = alias.asname or alias.name.partition(".")[0]
                path = alias.name if alias.asname else name
            _require_static(path.partition(".")[0])
            self._effects.changes_process |= scope is self._globals or not libraries.is_known(path)
            if name == "*":  # it may replace any name, and so may supply what is now a built-in
                for other in [*scope.names, "*"]:
                    self._store(other, Value(paths=frozenset([path[:-1] + other])), scope)
            else:
                self._store(name, Value(paths=frozenset([path])), scope, is_sure)

    def _define(self, node: ast.stmt | ast.Lambda | ast.GeneratorExp, scope: Scope) -> Value:
        """The value of a definition. Its body is followed wherever that value is used."""
        own, parameters = self._new(node), list[str]()
        if isinstance(node, ast.ClassDef):
            inside = Scope(scope, is_class=True)
            self._execute_all([*node.body, *node.keywords], inside)
            bases = [self._evaluate(base, scope) for base in node.bases]
            value = own | join([*bases, *inside.names.values()])
            value |= Value(traits=frozenset(["class"]))
        else:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                parts = list(ast.walk(node.args))
                parameters = [part.arg for part in parts if isinstance(part, ast.arg)]
                evaluated = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
                held = join(self._evaluate(default, scope) for default in evaluated)
                annotations = [getattr(part, "annotation", None) for part in parts]
                self._execute_all(
                    filter(None, [*annotations, getattr(node, "returns", None)]), scope
                )
                body = node.body if isinstance(node.body, list) else [ast.Return(node.body)]
            else:
                assert isinstance(node, ast.GeneratorExp)
                held, body = NOTHING, [ast.Return(ast.ListComp(node.elt, node.generators))]
            is_lazy = any(
                isinstance(n, ast.Yield | ast.YieldFrom | ast.Await) for n in ast.walk(node)
            )
            self.functions |= own.objects
            home = scope.parent if scope.is_class and scope.parent else scope
            code = Code(list(body), parameters, home, own | held, is_lazy)
            value = Value(own.objects, frozenset([code]))
        for decorator in getattr(node, "decorator_list", ()):
            value = (
                self._call(self._evaluate(decorator, scope), None, value, set(), decorator) | value
            )
        return value

    def _evaluate(self, node: ast.expr, scope: Scope) -> Value:
        if time.process_time() > self._deadline:
            raise TooDynamic
        match node:
            case ast.Constant(str(text)) if "@" in text or "~" in text:  # a query or a formula
                for word in self._globals.names.keys() & set(re.findall(r"\w+", text)):
                    self._call_all(self._load(word, scope))
                return NOTHING
            case ast.Constant():
                return NOTHING
            case ast.Name(name):
                if name not in scope.names and name not in self._globals.names:
                    _require_static(name)
                return self._load(name, scope)
            case ast.Attribute(owner, name):
                member = self._attribute(self._evaluate(owner, scope), name)
                is_method = libraries.is_changing_method(name) and bool(member.objects)
                return member | Value(traits=frozenset(["method"])) if is_method else member
            case ast.Call():
                return self._evaluate_call(node, scope)
            case ast.Lambda():
                return self._define(node, scope)
            case ast.GeneratorExp():
                lazy = self._define(node, scope)
                return lazy | self._call_all(lazy) | self._new_iterator(node, "lazy")
            case ast.NamedExpr(target, value):
                self._assign(target, assigned := self._evaluate(value, scope), scope)
                return assigned
            case ast.ListComp() | ast.SetComp() | ast.DictComp():
                inside = Scope(scope)
                for clause in node.generators:
                    self._assign(clause.target, self._iterate(clause.iter, inside), inside)
                    self._execute_all(clause.ifs, inside)
                inside.outer = {n.target.id for n in ast.walk(node) if isinstance(n, ast.NamedExpr)}
                return self._parts(node, inside) | self._new(node)
            case ast.Yield() | ast.YieldFrom():
                scope.result |= self._parts(node, scope)
                return scope.result
            case ast.List() | ast.Tuple() | ast.Set() | ast.Dict() | ast.IfExp() | ast.BoolOp():
                return self._parts(node, scope) | self._new(node)
        operands = self._parts(node, scope)
        result = self._call_all(operands) if operands.traits else NOTHING
        # Lists are added and repeated, and keep their items. Other arithmetic makes new data.
        shares = not isinstance(node, ast.BinOp | ast.Compare | ast.UnaryOp) or isinstance(
            getattr(node, "op", None), ast.Add | ast.Mult | ast.BitOr
        )
        return result | self._new(node) | (operands if shares or operands.traits else NOTHING)

    def _parts(self, node: ast.AST, scope: Scope) -> Value:
        children = (c for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr))
        return join([self._evaluate(child, scope) for child in children])

    def _iterate(self, node: ast.expr, scope: Scope) -> Value:
        value = self._evaluate(node, scope)
        return value | (self._call_all(value) if value.traits else NOTHING)

    def _attribute(self, owner: Value, name: str) -> Value:
        if name not in ("eval", "modules") or owner.paths:
            _require_static(name)
        result = self._call_all(owner) if "class" in owner.traits else NOTHING  # a property
        paths = frozenset(f"{path}.{name}" for path in owner.paths)
        if len(paths) > _MAX_PATHS:  # they would double with each round of a loop
            paths = frozenset(["<unknown>"])
        # Nothing is known of a library's data but that of the well-known ones.
        if not all(map(libraries.is_known, paths)):
            self._effects.changes_process = True
        return result | replace(owner, paths=paths)

    def _evaluate_call(self, node: ast.Call, scope: Scope) -> Value:
        if isinstance(node.func, ast.Name) and node.func.id == "dir" and not node.args:
            raise TooDynamic
        given = [*node.args, *(keyword.value for keyword in node.keywords)]
        arguments = join([self._evaluate(argument, scope) for argument in given])
        options = {keyword.arg or "out" for keyword in node.keywords}
        options |= {"<argument>"} if given else set()
        if "method" in arguments.traits:  # whoever is given it may call it
            self._change(replace(arguments, paths=frozenset()), arguments)
        if not isinstance(node.func, ast.Attribute):
            return self._call(self._evaluate(node.func, scope), None, arguments, options, node)
        callee = self._attribute(self._evaluate(node.func.value, scope), node.func.attr)
        return self._call(callee, node.func.attr, arguments, options, node)

    def _call(
        self,
        callee: Value,
        method: str | None,
        arguments: Value,
        options: set[str],
        node: ast.AST,
    ) -> Value:
        behaviours = [libraries.of_function(path, options) for path in callee.paths]
        # A library's function that is passed on is called too, as in `map(np.random.shuffle, xs)`.
        passed = [libraries.of_function(path, set()) for path in arguments.paths]
        is_own = bool(callee.code) and method is None
        if callee.objects - self.functions and not is_own:
            # What is called without a method's name may be any method that was put aside.
            unknown = Behaviour(changes_receiver=True, may_draw=True)
            behaviours.append(libraries.of_method(method, options) if method else unknown)
        for behaviour in [*behaviours, *passed]:
            self._apply(behaviour, callee, arguments)
        self._effects.changes |= (callee.objects | arguments.objects) & self._figures
        result = self._call_all(callee | arguments, arguments if is_own else None)
        traits = ["foreign"] if any(b.changes_process for b in behaviours) else []
        is_consumed = any(b.is_consumed for b in behaviours)
        made = self._new_iterator(node, *traits) if is_consumed else self._new(node, *traits)
        if any(b.plots for b in behaviours):
            self._figures |= made.objects
            self._open_figures |= made.objects
            made |= Value(callee.objects & frozenset(self._figures)) | _learnt(arguments)
        if not (behaviours or "class" in callee.traits) or all(
            b.is_fresh for b in behaviours or [Behaviour()]
        ):
            return result | made
        if behaviours and all(b.only_learns for b in behaviours):
            arguments = _learnt(arguments)
        kept = callee | arguments
        return (
            result
            | made
            | replace(kept, objects=kept.objects - self.functions, paths=arguments.paths)
        )

    def _apply(self, behaviour: Behaviour, receiver: Value, arguments: Value) -> None:
        effects = self._effects
        effects.changes_process |= behaviour.changes_process
        effects.may_draw |= behaviour.may_draw
        effects.reads |= behaviour.draws
        effects.binds |= behaviour.draws
        if behaviour.changes_process:
            self._escaped |= arguments
        if behaviour.changes_receiver:
            self._change(
                Value(receiver.objects), _learnt(arguments) if behaviour.only_learns else arguments
            )
        if behaviour.plots:
            self._open_figures |= (receiver.objects | arguments.objects) & self._figures
            effects.changes |= self._open_figures
        if behaviour.changes_arguments:
            self._change(arguments)

    def _call_all(self, value: Value, arguments: Value | None = None) -> Value:
        """Follow each of the notebook's functions that `value` holds, and join their results."""
        if arguments is None or "class" in value.traits:
            arguments = value
        # An object's methods are all followed anyway, so one need not follow another.
        waiting = [code for code in value.code if code.body[0] not in self._running]
        is_class = "class" in value.traits
        self._running.update(code.body[0] for code in waiting if is_class)
        results = [self._follow(code, arguments) for code in waiting]
        self._running.difference_update(code.body[0] for code in waiting)
        return join([*results, *([arguments] if len(waiting) < len(value.code) else [])])

    def _follow(self, code: Code, arguments: Value) -> Value:
        given = arguments | code.own
        given = replace(given, objects=given.objects - self.functions, code=arguments.code - {code})
        scope = Scope(code.scope, dict.fromkeys(code.parameters, given), own=code.own)
        self._effects.uses |= code.own.objects
        was_running = code.body[0] in self._running
        self._running.add(code.body[0])
        self._execute_all(code.body, scope)
        if not was_running:
            self._running.remove(code.body[0])
        if not code.is_lazy:
            return scope.result
        generator = Value(code=frozenset([code])) | self._new_iterator(code.body[0], "lazy")
        return scope.result | given | generator

    def _assign(self, target: ast.expr, value: Value, scope: Scope, is_sure: bool = False) -> None:
        match target:
            case ast.Name(name):
                self._store(name, value, scope, is_sure)
            case ast.Tuple(parts) | ast.List(parts):
                for part in parts:
                    self._assign(part, value, scope, is_sure)
            case ast.Starred(inner):
                self._assign(inner, value, scope, is_sure)
            case ast.Subscript(owner) | ast.Attribute(owner):
                self._parts(target, scope)
                container = self._evaluate(owner, scope)
                self._call_all(container if "class" in container.traits else NOTHING)
                self._change(container, value)

    def _store(self, name: str, value: Value, scope: Scope, is_sure: bool = False) -> None:
        if name in scope.outer:
            self._change(scope.own)
            while scope.parent and (name in scope.outer or name not in scope.names):
                scope = scope.parent
        if scope is self._globals:
            self._effects.binds.add(name)
            if is_sure:
                self._effects.replaces.add(name)
        scope.names[name] = value if is_sure else scope.names.get(name, NOTHING) | value

    def _load(self, name: str, scope: Scope) -> Value:
        while scope.parent and name not in scope.names:
            scope = scope.parent
        if scope is self._globals:
            self._effects.reads.add(name)
        value = scope.names.get(name) or self._undefined(name)
        opened: frozenset[int] = frozenset()
        while fresh := value.objects - opened:
            opened = value.objects
            contents = {id(held): held for n in fresh if (held := self._contents.get(n))}
            value |= join(contents.values())
        self._effects.uses |= value.objects | value.learnt
        self._effects.changes_process |= "foreign" in value.traits
        self._effects.changes |= value.objects & self._consumed
        return value

    def _undefined(self, name: str) -> Value:
        """A built-in, or what a star import supplies. IPython's `_` is any earlier result."""
        if name in ("_", "__", "___"):
            raise TooDynamic
        stars = self._globals.names.get("*", NOTHING).paths
        paths = {path[:-1] + name for path in stars}
        if name == "display" or hasattr(builtins, name):
            paths.add(f"builtins.{name}")
        return Value(paths=frozenset(paths))

    def _change(self, value: Value, added: Value = NOTHING) -> None:
        """Note that `value` is changed in place, and may hold `added` from now on."""
        self._effects.changes |= value.objects
        self._effects.changes_process |= any(not p.startswith("builtins.") for p in value.paths)
        if added is not NOTHING:
            # Objects that may be the same one share what they hold, which keeps the work linear.
            held = {id(old): old for n in value.objects if (old := self._contents.get(n))}
            self._contents |= dict.fromkeys(value.objects, join([*held.values(), added]))

    def _new(self, node: ast.AST, *traits: str) -> Value:
        """The object that `node` makes. One number stands for all that it makes in a statement."""
        if node not in self._objects:
            self._objects[node] = next(self._numbers)
        return Value(frozenset([self._objects[node]]), traits=frozenset(traits))

    def _new_iterator(self, node: ast.AST, *traits: str) -> Value:
        iterator = self._new(node, *traits)
        self._consumed |= iterator.objects
        return iterator


def _learnt(value: Value) -> Value:
    return replace(value, objects=frozenset(), learnt=value.objects | value.learnt)


def _require_static(name: str) -> None:
    if _REACHES_ALL_NAMES.fullmatch(name):
        raise TooDynamic
