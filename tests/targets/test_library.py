"""The library routines against numpy, compiled for each chip and as plain Python."""

import operator

import numpy as np
import pytest

from arenite.kernels import soft_float, wide_integers
from arenite.kernels.language import int32, quotient
from arenite_host.codegen.library import ROUTINES
from arenite_host.codegen.machine import Processor, compile_function
from arenite_host.codegen.translate import KernelError
from arenite_host.emit.mpy import native_module
from arenite_host.output import write_files
from arenite_host.targets import TARGET_NAMES, find_target
from support import arithmetic
from support.arithmetic import bits_of, float_operands, integer_operands
from support.devices import EMULATED_TARGETS, run_on

# The serial line is slow, so the board compares, and prints the rows that are wrong.
SCRIPT = """
for name, count in {counts}:
    a, b, wanted = (memoryview(bytearray(open(name + x, "rb").read())) for x in (".a", ".b", ".wanted"))
    found = memoryview(bytearray(len(wanted)))
    __import__(name).run(found, a, b, count)
    size = len(wanted) // count
    rows = range(0, 0 if found == wanted else len(found), size)
    print(name, [at // size for at in rows if found[at : at + size] != wanted[at : at + size]][:10])
"""

KINDS = {
    "floats": (arithmetic.float_kernel, float_operands, arithmetic.float_results),
    "integers": (arithmetic.integer_kernel, integer_operands, arithmetic.integer_results),
}


@pytest.mark.parametrize("name", [name for name in TARGET_NAMES if name in EMULATED_TARGETS])
def test_compiled_arithmetic_equals_numpy(name, tmp_path):
    target, counts = find_target(name), []
    for kind, (kernel, operands, results) in KINDS.items():
        a, b = operands(6000)
        code = compile_function(kernel, 3, 0, 1, target.processor)
        files = {
            "mpy": native_module("", f"{kind}.py", target.mpy_architecture, code),
            "a": a.tobytes(),
            "b": b.tobytes(),
            "wanted": np.hstack([x.view(np.uint8) for x in results(a, b)]).tobytes(),
        }
        write_files(tmp_path, {f"{kind}.{suffix}": data for suffix, data in files.items()})
        counts.append((kind, len(a)))
    printed = run_on(name, SCRIPT.format(counts=counts), files=tmp_path, heap_bytes=10_000_000)
    assert printed.splitlines() == ["floats []", "integers []"]


def applied(routine, *operands):
    return [routine(*row) for row in zip(*(x.tolist() for x in operands), strict=True)]


def soft(routine, *operands):
    """A routine's float results, given floats or ints."""
    stored = [x.view(np.uint32) if x.dtype.kind == "f" else x for x in operands]
    return np.uint32(applied(routine, *stored)).view(np.float32)


@np.errstate(all="ignore")
def test_soft_float_in_python_equals_numpy():
    a, b = float_operands(20_000)
    for routine, wanted, operands in [
        (soft_float.add, a + b, (a, b)),
        (soft_float.subtract, a - b, (a, b)),
        (soft_float.multiply, a * b, (a, b)),
        (soft_float.divide, a / b, (a, b)),
        (soft_float.square_root, np.sqrt(a), (a,)),
    ]:
        np.testing.assert_array_equal(bits_of(soft(routine, *operands)), bits_of(wanted), routine.__name__)
    bits, ordered = (a.view(np.uint32), b.view(np.uint32)), ~(np.isnan(a) | np.isnan(b))
    for routine, otherwise in [(soft_float.order_or_greater, 1), (soft_float.order_or_less, -1)]:
        np.testing.assert_array_equal(
            applied(routine, *bits), np.where(ordered, 1 * (a > b) - (a < b), otherwise)
        )


@pytest.mark.parametrize("kind", ["int32", "uint32", "int64", "uint64"])
def test_conversions_in_python_equal_numpy(kind):
    ints = np.unique(integer_operands(3000)[0].astype(kind))
    floats = soft(getattr(soft_float, f"from_{kind}"), ints)
    np.testing.assert_array_equal(bits_of(floats), bits_of(ints.astype(np.float32)))
    floats = float_operands(3000)[0]
    floats = floats[(floats >= np.iinfo(kind).min) & (floats < float(np.iinfo(kind).max + 1))]
    signed = kind.removeprefix("u")
    back = applied(getattr(soft_float, f"to_{signed}"), floats.view(np.uint32))
    np.testing.assert_array_equal(np.array(back, signed).view(kind), floats.astype(kind))


def test_wide_integers_in_python_equal_python():
    def remainder(a, b):
        return a - quotient(a, b) * b

    a, b = integer_operands(3000)
    for routine, exact, kind, second in [
        (wide_integers.divide_32, quotient, "int32", b),
        (wide_integers.divide_64, quotient, "int64", b),
        (wide_integers.divide_unsigned_32, quotient, "uint32", b),
        (wide_integers.divide_unsigned_64, quotient, "uint64", b),
        (wide_integers.remainder_32, remainder, "int32", b),
        (wide_integers.remainder_64, remainder, "int64", b),
        (wide_integers.remainder_unsigned_32, remainder, "uint32", b),
        (wide_integers.remainder_unsigned_64, remainder, "uint64", b),
        (wide_integers.multiply, lambda x, y: x * y % 2**64, "uint64", b),
        (wide_integers.shift_left, lambda x, y: (x << y) % 2**64, "uint64", b & 63),
        (wide_integers.shift_right, operator.rshift, "int64", b & 63),
        (wide_integers.shift_right_unsigned, operator.rshift, "uint64", b & 63),
    ]:
        operands = a.astype(kind), second.astype(kind)
        assert applied(routine, *operands) == applied(exact, *operands), routine.__name__
    words = a.astype(np.uint32)
    assert applied(wide_integers.count_leading_zeros, words) == applied(lambda x: 32 - x.bit_length(), words)


def halve(out, x):
    return int32(x * 0.5)


def test_a_module_gets_only_the_routines_that_it_calls():
    class Listing(Processor):
        def assemble(self, emitted, module):
            return {function.name for function in module.functions if not function.is_declaration}

    def routines(features):
        return compile_function(halve, 1, 0, 1, Listing("riscv32", "generic-rv32", features)) & set(ROUTINES)

    assert routines("+m") == {"__floatsisf", "__mulsf3", "__fixsfsi"}
    assert routines("+m,+f") == set()


def test_a_missing_routine_fails_the_build():
    without_multiplier = Processor("riscv32", "generic-rv32", "-relax")
    with pytest.raises(KernelError, match="__mulsi3"):
        compile_function(arithmetic.integer_kernel, 3, 0, 1, without_multiplier)
