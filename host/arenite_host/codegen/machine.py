"""From a kernel function to machine code that MicroPython can call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from llvmlite import binding, ir

from arenite.kernels.language import U8

from .library import define_routines, routines_named
from .link import ENTRY, link
from .translate import Unit
from .values import INT32, POINTER, Address, Number, convert

# A jump table would need relocating, and there is no library behind `memcpy` and its kin.
_ATTRIBUTES = 'nounwind "no-jump-tables"="true" "no-builtins"'


@dataclass(frozen=True)
class Processor:
    triple: str
    cpu: str
    features: str = ""
    abi: str = ""
    word_bits: int = 32
    reads_unaligned: bool = False  # then constants need no alignment, which frozen bytes lack
    primitives: Mapping[Callable, Callable] = field(default_factory=dict, hash=False)

    def legalise(self, module: binding.ModuleRef) -> binding.ModuleRef:
        """The optimised module, without what this processor's back end cannot take."""
        return module

    def emit(self, module: binding.ModuleRef) -> bytes:
        """What LLVM makes of the module."""
        return target_machine(self).emit_object(module)

    def assemble(self, emitted: bytes, module: binding.ModuleRef) -> bytes:
        """The module's code, starting with its entry."""
        return link(emitted)


@cache
def target_machine(processor: Processor) -> binding.TargetMachine:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding.Target.from_triple(processor.triple).create_target_machine(
        cpu=processor.cpu, features=processor.features, abiname=processor.abi, opt=2, codemodel="default"
    )


def compile_function(
    function: Callable, writable: int, constant: int, ints: int, processor: Processor
) -> bytes:
    """A viper function's body. It takes byte memoryviews, the writable ones first, then small ints."""
    unit = Unit(processor.primitives)
    word = ir.IntType(processor.word_bits)
    # MicroPython passes the function object, two argument counts and the arguments' array.
    entry = ir.Function(unit.module, ir.FunctionType(word, [POINTER, word, word, POINTER]), ENTRY)
    builder = ir.IRBuilder(entry.append_basic_block())

    def field_of(structure: ir.Value, index: int, kind: ir.Type) -> ir.Value:
        return builder.load(builder.gep(structure, [word(index)], source_etype=word), typ=kind)

    def buffer(index: int) -> Address:
        # mp_obj_array_t: its type; a typecode under the view's offset; its length; its items.
        view = field_of(entry.args[3], index, POINTER)
        offset = builder.lshr(field_of(view, 1, word), word(8))
        start = builder.gep(field_of(view, 3, POINTER), [offset], source_etype=ir.IntType(8))
        return Address(start, U8, aligned=index < writable or not processor.reads_unaligned)

    def small_int(index: int) -> Number:
        untagged = builder.ashr(field_of(entry.args[3], index, word), word(1))
        return Number(builder.trunc(untagged, INT32.type), INT32)

    buffers = writable + constant
    arguments = [buffer(i) if i < buffers else small_int(i) for i in range(buffers + ints)]
    result = convert(builder, unit.call(builder, function, arguments, None), INT32)
    builder.ret(builder.or_(builder.shl(builder.sext(result.ir, word), word(1)), word(1)))
    return _with_routines(optimise(unit.module, processor), processor)


def _with_routines(module: binding.ModuleRef, processor: Processor) -> bytes:
    """The module's code, and after it that of the library routines which it turns out to call."""
    output = processor.emit(module.clone())  # emitting changes the module
    if names := routines_named(output):
        library, names = _library(names, processor)
        module.link_in(library, preserve=True)
        for name in names:
            module.get_function(name).linkage = "internal"  # so that calls need no relocation
        output = processor.emit(module.clone())
    return processor.assemble(output, module)


@cache
def _library(names: frozenset[str], processor: Processor) -> tuple[binding.ModuleRef, frozenset[str]]:
    """The routines, with those that they call in turn."""
    library = optimise(define_routines(names), processor)
    needed = routines_named(processor.emit(library.clone()))
    return (library, names) if needed <= names else _library(names | needed, processor)


def optimise(module: ir.Module, processor: Processor) -> binding.ModuleRef:
    machine = target_machine(processor)
    module.triple, module.data_layout = processor.triple, str(machine.target_data)
    for function in module.functions:
        if function.blocks:
            set.add(function.attributes, _ATTRIBUTES)  # llvmlite's own `add` knows no string attributes
    parsed = binding.parse_assembly(str(module))
    parsed.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    # Kernels unroll for themselves, within a budget: code costs RAM.
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
    tuning.loop_interleaving = False
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(parsed, passes)
    return processor.legalise(parsed)
