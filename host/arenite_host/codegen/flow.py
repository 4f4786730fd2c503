"""Control flow in single-assignment form: what the variables hold where paths meet."""

from dataclasses import dataclass, field, replace

from llvmlite import ir

from .values import (
    POINTER,
    Address,
    Number,
    SubsetError,
    Value,
    common_kind,
    convert,
    kind_of,
    map_leaves,
    with_ir,
)

Variables = dict[str, Value]


@dataclass
class Path:
    """A block that has not been ended yet, and the variables as they are at its end."""

    block: ir.Block
    variables: Variables


@dataclass
class LoopExits:
    breaks: list[Path] = field(default_factory=list)
    continues: list[Path] = field(default_factory=list)


def fork(builder: ir.IRBuilder, condition: Number, variables: Variables) -> tuple[Path, Path]:
    taken, skipped = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(condition.ir, taken, skipped)
    return Path(taken, dict(variables)), Path(skipped, dict(variables))


def join(builder: ir.IRBuilder, paths: list[Path]) -> Path:
    """Where `paths` meet. A variable that only some of them set is dropped."""
    if len(paths) == 1:
        return paths[0]
    meeting = builder.append_basic_block()

    def merge(*values: Value) -> Value:
        first = values[0]
        if all(_same(value, first) for value in values):
            return first
        if isinstance(first, Address):
            model: Value = replace(first, aligned=all(getattr(value, "aligned", True) for value in values))
        else:
            model = Number(None, common_kind(values))
        phi = _phi(builder, meeting, model)
        for path, value in zip(paths, values, strict=True):
            _feed(builder, phi, path.block, value)
        return phi

    names = [name for name in paths[0].variables if all(name in path.variables for path in paths)]
    variables = {name: map_leaves(merge, *(path.variables[name] for path in paths)) for name in names}
    for path in paths:
        builder.position_at_end(path.block)
        builder.branch(meeting)
    return Path(meeting, variables)


def open_loop(builder: ir.IRBuilder, entry: Path, assigned: list[str]) -> Path:
    """The top of a loop, at which the `assigned` variables are known only at run time."""
    top = builder.append_basic_block()

    def carry(value: Value) -> Value:
        if not isinstance(value, Address | Number | int | float):
            return value
        phi = _phi(builder, top, value if isinstance(value, Address) else Number(None, kind_of(value)))
        _feed(builder, phi, entry.block, value)
        return phi

    carried = {name: map_leaves(carry, entry.variables[name]) for name in assigned if name in entry.variables}
    builder.position_at_end(entry.block)
    builder.branch(top)
    return Path(top, entry.variables | carried)


def close_loop(builder: ir.IRBuilder, top: Path, end: Path, assigned: list[str]) -> None:
    for name in assigned:

        def carry(phi: Value, value: Value, name: str = name) -> None:
            if isinstance(phi, Number) and common_kind([phi, value]) != phi.kind:
                raise SubsetError(f"`{name}` starts the loop as {phi.kind.name} and changes its type")
            if isinstance(phi, Number | Address):
                _feed(builder, phi, end.block, value)
            elif not _same(phi, value):
                raise SubsetError(f"`{name}` is a compile-time constant and changes in a run-time loop")

        if name in top.variables:
            map_leaves(carry, top.variables[name], end.variables[name])
    builder.position_at_end(end.block)
    builder.branch(top.block)


def _same(a: Value, b: Value) -> bool:
    return a is b or (type(a) is type(b) and repr(a) == repr(b) and a == b)


def _phi(builder: ir.IRBuilder, block: ir.Block, model: Number | Address) -> Value:
    builder.position_at_end(block)
    return with_ir(model, builder.phi(POINTER if isinstance(model, Address) else model.kind.type))


def _feed(builder: ir.IRBuilder, phi: Number | Address, block: ir.Block, value: Value) -> None:
    builder.position_at_end(block)
    if isinstance(phi, Number):
        value = convert(builder, value, phi.kind)
    elif not isinstance(value, Address) or value.element is not phi.element or value.aligned < phi.aligned:
        raise SubsetError("a pointer's type depends on run-time values")
    phi.ir.add_incoming(value.ir, block)
