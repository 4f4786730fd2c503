"""Translate kernel functions to LLVM IR, working out at compile time all that is constant."""

import ast
import builtins
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType

from llvmlite import ir

from arenite_host.model import limits

from . import flow, operations, source
from .flow import LoopExits, Path
from .operations import WORDS, Intrinsic
from .values import (
    BOOL,
    FLOAT,
    INT32,
    INT64,
    UINT32,
    UINT64,
    Address,
    Number,
    SubsetError,
    Value,
    convert,
    is_known,
    kind_of,
    leaves,
    map_leaves,
    truth,
    with_ir,
)

# Names that no Python variable can have.
_RESULT = "<result>"

_RETURN_KINDS = {"None": None, "bool": BOOL, "int": INT32, "float": FLOAT}
_RETURN_KINDS |= {"Int64": INT64, "Uint32": UINT32, "Uint64": UINT64}


class KernelError(Exception):
    """A kernel cannot be compiled. The message starts with its file and line."""


class Unit:
    """One LLVM module in the making."""

    def __init__(self, primitives: Mapping[Callable, Callable]) -> None:
        self.module = ir.Module()
        self.primitives = primitives
        self.expressions = 0  # translated so far
        self._compiled: dict[tuple[FunctionType, str], ir.Function] = {}

    def call(self, builder: ir.IRBuilder, callee: Value, arguments: list[Value], caller: Value) -> Value:
        # A target's version of a primitive may call the plain one for the cases that it leaves alone.
        if self.primitives.get(callee, caller) is not caller:
            callee = self.primitives[callee]
        if isinstance(callee, Intrinsic):
            return callee.emit(builder, *arguments)
        if callee in WORDS:
            return WORDS[callee](builder, *arguments)
        if isinstance(callee, type) and issubclass(callee, tuple):
            return callee(*arguments)
        if not isinstance(callee, FunctionType):
            raise SubsetError(f"{getattr(callee, '__name__', callee)} cannot be called from a kernel")
        bound = source.signature(callee).bind(*arguments)
        bound.apply_defaults()
        if source.is_shared(source.definition(callee)):
            return self._call_shared(builder, callee, bound.arguments)
        return _Body(self, builder, callee, bound.arguments).translate()

    def _call_shared(self, builder: ir.IRBuilder, callee: FunctionType, arguments: flow.Variables) -> Value:
        node = source.definition(callee)
        for parameter in node.args.args:
            value = arguments[parameter.arg]
            if type(value) in (int, float) and not source.is_const(parameter):
                arguments[parameter.arg] = convert(builder, value, kind_of(value))
        values = list(arguments.values())
        passed = [leaf.ir for leaf in leaves(values) if isinstance(leaf, Number | Address)]
        returns = ast.unparse(node.returns) if node.returns else "None"
        if returns not in _RETURN_KINDS:
            raise SubsetError(f"a shared function returns one of {', '.join(_RETURN_KINDS)}")
        kind = _RETURN_KINDS[returns]

        key = callee, repr(_rebind(values, iter([None] * len(passed))))
        if key not in self._compiled:
            signature = ir.FunctionType(kind.type if kind else ir.VoidType(), [item.type for item in passed])
            function = ir.Function(self.module, signature, f"{callee.__name__}_{len(self._compiled)}")
            function.linkage = "internal"
            function.attributes.add("noinline")
            self._compiled[key] = function
            inner = ir.IRBuilder(function.append_basic_block())
            parameters = dict(zip(arguments, _rebind(values, iter(function.args)), strict=True))
            result = _Body(self, inner, callee, parameters).translate()
            inner.ret(convert(inner, result, kind).ir) if kind else inner.ret_void()
        returned = builder.call(self._compiled[key], passed)
        return Number(returned, kind) if kind else None


def _rebind(values: list[Value], replacements: Iterator[ir.Value]) -> list[Value]:
    def rebind(leaf: Value) -> Value:
        return with_ir(leaf, next(replacements)) if isinstance(leaf, Number | Address) else leaf

    return map_leaves(rebind, values)


class _Body:
    """One call of a function, written out at the builder's place."""

    def __init__(
        self, unit: Unit, builder: ir.IRBuilder, function: FunctionType, variables: flow.Variables
    ) -> None:
        self.unit = unit
        self.builder = builder
        self.function = function
        self.variables = dict(variables)
        self.reachable = True
        self.returns: list[Path] = []
        self.loops: list[LoopExits] = []
        # Lists are compiled as values, which is faithful only while no other name sees them change.
        self.own_lists: set[str] = set()

    def translate(self) -> Value:
        self.run(source.definition(self.function).body)
        self.variables = {_RESULT: None}
        self.enter(self.returns + self.leave())
        return self.variables[_RESULT]

    def leave(self) -> list[Path]:
        """Put the current path aside, to be entered again where it meets others."""
        paths = [Path(self.builder.block, self.variables)] if self.reachable else []
        self.reachable = False
        return paths

    def enter(self, paths: list[Path]) -> None:
        self.reachable = bool(paths)
        if paths:
            path = flow.join(self.builder, paths)
            self.builder.position_at_end(path.block)
            self.variables = dict(path.variables)

    def branch(self, condition: Value, then: Callable[[], object], otherwise: Callable[[], object]) -> None:
        condition = truth(self.builder, condition)
        if not isinstance(condition, Number):
            (then if condition else otherwise)()
            return
        ends = []
        for path, arm in zip(
            flow.fork(self.builder, condition, self.variables), (then, otherwise), strict=True
        ):
            self.enter([path])
            arm()
            ends += self.leave()
        self.enter(ends)

    def choose(self, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        def keep(value: Value) -> None:
            self.variables[_RESULT] = value

        self.branch(condition, lambda: keep(then()), lambda: keep(otherwise()))
        return self.variables.pop(_RESULT)

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if not self.reachable:
                return
            try:
                self.execute(statement)
            except (SubsetError, TypeError, LookupError, AttributeError, ValueError) as error:
                raise KernelError(
                    f"{self.function.__code__.co_filename}:{statement.lineno}: {error}"
                ) from error

    def execute(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Expr(value):
                self.evaluate(value)
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.evaluate(value))
                self.note_ownership(target, value)
            case ast.AugAssign(target, operator, value):
                old = self.evaluate(target)
                if isinstance(old, list):
                    self.require_own(target)
                self.assign(
                    target, operations.binary(self.builder, type(operator), old, self.evaluate(value))
                )
            case ast.If(test, body, orelse):
                self.branch(self.evaluate(test), lambda: self.run(body), lambda: self.run(orelse))
            case ast.While(test, body, []):
                self.loop(body, [], lambda: self.evaluate(test), lambda: None)
            case ast.For(target, ast.Call(ast.Name("range"), bounds, []), body, []):
                self.count(target, [self.evaluate(bound) for bound in bounds], body)
            case ast.For(target, items, body, []):
                self.unroll(target, self.items(items), body)
            case ast.Return(value):
                self.variables = {_RESULT: self.evaluate(value) if value else None}
                self.returns += self.leave()
            case ast.Break():
                self.loops[-1].breaks += self.leave()
            case ast.Continue():
                self.loops[-1].continues += self.leave()
            case ast.Pass():
                pass
            case _:
                raise SubsetError(f"this {type(statement).__name__} statement is not in the kernel subset")

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.variables[name] = value
            case ast.Tuple(targets):
                for item, part in zip(targets, value, strict=True):
                    self.assign(item, part)
            case ast.Subscript(container, index):
                place, at = self.evaluate(container), self.evaluate(index)
                if isinstance(place, Address):
                    operations.store(self.builder, operations.advance(self.builder, place, at), value)
                else:
                    self.require_own(container)
                    changed = list(place)
                    changed[_known_index(at)] = value
                    self.assign(container, changed)
            case _:
                raise SubsetError(f"a kernel cannot assign to {ast.unparse(target)}")

    def note_ownership(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(value, ast.Name):
            self.own_lists -= {value.id, ast.unparse(target)}
        elif isinstance(target, ast.Name):
            self.own_lists.add(target.id)

    def require_own(self, name: ast.expr) -> None:
        if ast.unparse(name) not in self.own_lists:
            raise SubsetError(f"`{ast.unparse(name)}` may have another name: change a copy, made with list()")

    def loop(
        self, body: list[ast.stmt], counters: list[str], test: Callable[[], Value], begin: Callable[[], None]
    ) -> None:
        assigned = counters + source.assigned_names(body)
        top = flow.open_loop(self.builder, self.leave()[0], assigned)
        self.enter([top])
        exits = LoopExits()
        self.branch(test(), lambda: None, lambda: exits.breaks.extend(self.leave()))
        self.iterate(exits, body, begin)
        for end in self.leave():
            flow.close_loop(self.builder, top, end, assigned)
        self.enter(exits.breaks)

    def iterate(self, exits: LoopExits, body: list[ast.stmt], begin: Callable[[], None]) -> None:
        if self.reachable:
            self.loops.append(exits)
            begin()
            self.run(body)
            self.loops.pop()
            self.enter(exits.continues + self.leave())
            exits.continues.clear()

    def count(self, target: ast.expr, bounds: list[Value], body: list[ast.stmt]) -> None:
        if is_known(bounds) and len(range(*bounds)) <= 1:
            self.unroll(target, list(range(*bounds)), body)
            return
        start, stop, step = [0, *bounds, 1] if len(bounds) == 1 else [*bounds, 1][:3]
        if not is_known(step):
            raise SubsetError("the step of a range must be a compile-time constant")
        counter = f"<counter {len(self.loops)}>"
        self.variables[counter] = start
        self.variables.pop(ast.unparse(target), None)

        def test() -> Value:
            return operations.compare(
                self.builder, ast.Lt if step > 0 else ast.Gt, self.variables[counter], stop
            )

        def begin() -> None:
            now = self.variables[counter]
            self.assign(target, now)
            self.variables[counter] = with_ir(
                now, self.builder.add(now.ir, now.kind.type(step), flags=["nsw"])
            )

        self.loop(body, [counter], test, begin)

    def unroll(self, target: ast.expr, items: list[Value], body: list[ast.stmt]) -> None:
        exits = LoopExits()
        for item in items:
            self.iterate(exits, body, lambda item=item: self.assign(target, item))  # type: ignore[misc]
        self.enter(exits.breaks + self.leave())

    def items(self, node: ast.expr) -> list[Value]:
        items = self.evaluate(node)
        if not isinstance(items, list | tuple):
            raise SubsetError("a kernel can loop only over a range, a list or a tuple")
        return list(items)

    def evaluate(self, node: ast.expr) -> Value:
        self.unit.expressions += 1
        limits.EXPRESSIONS.check_so_far(self.unit.expressions, "the model")
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.look_up(name)
            case ast.Attribute(owner, name):
                whole = self.evaluate(owner)
                return (
                    whole.element.size
                    if isinstance(whole, Address) and name == "size"
                    else getattr(whole, name)
                )
            case ast.BinOp(left, operator, right):
                return operations.binary(
                    self.builder, type(operator), self.evaluate(left), self.evaluate(right)
                )
            case ast.UnaryOp(operator, operand):
                return operations.unary(self.builder, type(operator), self.evaluate(operand))
            case ast.Compare(left, operators, operands):
                return self.compare(self.evaluate(left), operators, operands)
            case ast.BoolOp(operator, operands):
                return self.connect(operator, operands)
            case ast.IfExp(test, then, otherwise):
                return self.choose(
                    self.evaluate(test), lambda: self.evaluate(then), lambda: self.evaluate(otherwise)
                )
            case ast.Call(callee, arguments, []):
                return self.unit.call(
                    self.builder, self.evaluate(callee), self.spread(arguments), self.function
                )
            case ast.Subscript(container, index):
                place, at = self.evaluate(container), self.evaluate(index)
                if isinstance(place, Address):
                    return operations.load(self.builder, operations.advance(self.builder, place, at))
                return place[_known_index(at)]
            case ast.Slice(lower, upper, step):
                return slice(
                    *(_known_index(self.evaluate(end)) if end else None for end in (lower, upper, step))
                )
            case ast.Tuple(items):
                return tuple(self.spread(items))
            case ast.List(items):
                return self.spread(items)
            case ast.ListComp(item, clauses):
                outer = dict(self.variables)
                built = list(self.comprehend(item, clauses))
                self.variables = outer
                return built
            case _:
                raise SubsetError(f"`{ast.unparse(node)}` is not in the kernel subset")

    def look_up(self, name: str) -> Value:
        if name in self.variables:
            return self.variables[name]
        if name not in self.function.__code__.co_varnames:
            for scope in (self.function.__globals__, vars(builtins)):
                if name in scope:
                    return scope[name]
        raise SubsetError(f"`{name}` is not set on every path that leads here")

    def spread(self, nodes: list[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            values += self.items(node.value) if isinstance(node, ast.Starred) else [self.evaluate(node)]
        return values

    def compare(self, left: Value, operators: list[ast.cmpop], operands: list[ast.expr]) -> Value:
        right = self.evaluate(operands[0])
        holds = operations.compare(self.builder, type(operators[0]), left, right)
        if len(operators) == 1:
            return holds
        return self.choose(holds, lambda: self.compare(right, operators[1:], operands[1:]), lambda: False)

    def connect(self, operator: ast.boolop, operands: list[ast.expr]) -> Value:
        first = self.evaluate(operands[0])
        if len(operands) == 1:
            return first
        arms = (lambda: self.connect(operator, operands[1:])), (lambda: first)
        return self.choose(first, *(arms if isinstance(operator, ast.And) else arms[::-1]))

    def comprehend(self, item: ast.expr, clauses: list[ast.comprehension]) -> Iterator[Value]:
        if not clauses:
            yield self.evaluate(item)
            return
        for value in self.items(clauses[0].iter):
            self.assign(clauses[0].target, value)
            if all(_known_index(self.evaluate(test)) for test in clauses[0].ifs):
                yield from self.comprehend(item, clauses[1:])


def _known_index(value: Value) -> Value:
    if not is_known(value):
        raise SubsetError(
            "lists live in registers, so their indices and lengths must be compile-time constants"
        )
    return value
