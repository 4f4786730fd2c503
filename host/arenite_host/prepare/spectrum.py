"""The Signal operators that turn samples into features, other than the FFT."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arenite.kernels import copying, spectrum
from arenite.kernels.elementwise import map_elements
from arenite_host.model.graph import Operator

from .checks import require, require_shape, value_of
from .custom import typed_operands, whole_option
from .lowering import Lowering, Unsupported, prepares
from .mapping import map_steps
from .steps import Step, call, constant, reads, updates, writes

# A mel bank has two for each frequency.
_MOST_BANK_WEIGHTS = 1 << 20


@prepares("SignalWindow", types="int16")
def window(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, weights, out = typed_operands(operator, "int16 int16", "int16")
    require(x.shape, "its input has no axis to run along")
    require_shape(weights, x.shape[-1:], "window")
    return map_steps(spectrum.windowed, [x, weights], out, (whole_option(operator, "shift", 0, 31),), context)


@prepares("SignalFftAutoScale", types="int16")
def auto_scale(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out, bits = typed_operands(operator, "int16", "int16 int32")
    require_shape(out, (x.size,))
    require_shape(bits, (), "scale")
    yield call(spectrum.auto_scale, writes(out), writes(bits), reads(x), x.size)


@prepares("SignalEnergy", types="int16")
def energy(operator: Operator, context: Lowering) -> Iterator[Step]:
    """Outside its range the output is zero, where TFLM leaves what the arena held."""
    x, out = typed_operands(operator, "int16", "uint32")
    end = whole_option(operator, "end_index", 0, min(out.size, x.size // 2))
    start = whole_option(operator, "start_index", 0, end)
    if count := end - start:
        parts = tuple(reads(x, 2 * start + part, 2 * count - 1) for part in (0, 1))
        yield call(map_elements, writes(out, start, count), parts, ((count, 1, (2, 2)),), spectrum.energy, ())
    for first, zeros in ((0, start), (end, out.size - end)):
        if zeros:
            yield call(copying.fill, writes(out, first, zeros), 0, zeros)


@prepares("SignalFilterBank", types="uint32")
def filter_bank(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, *tables, out = typed_operands(operator, "uint32" + " int16" * 5, "uint64")
    require(out.size <= whole_option(operator, "num_channels"), "its output is longer than its num_channels")
    runs, weights = [], []
    for start, run in _channels(
        out.size, *(value_of(table, "filters").ravel().astype(int) for table in tables)
    ):
        used = np.flatnonzero(run)
        first, count = (start + used[0], used[-1] + 1 - used[0]) if used.size else (0, 0)
        require(0 <= first <= x.size - count, "one of its filters lies outside its input")
        runs += [first, count]
        weights.append(np.trim_zeros(run))
    packed = [constant(_narrowest(values)) for values in (np.array(runs), np.concatenate([*weights, [0]]))]
    yield call(spectrum.filter_bank, writes(out), reads(x), *packed, out.size)


def _channels(count: int, *tables: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The first frequency and the weights of each. It rises over one band of the tables and falls over the next."""
    falling, rising = tables[:2]
    require(min(map(len, tables[2:])) > count, "it has fewer bands than channels")
    starts, offsets, widths = (table[: count + 1] for table in tables[2:])
    inside = (offsets >= 0) & (widths >= 0) & (offsets + widths <= min(len(falling), len(rising)))
    require(inside.all(), "one of its bands lies outside its weights")
    ends = starts + widths
    lows, highs = np.minimum(starts[:-1], starts[1:]), np.maximum(ends[:-1], ends[1:])
    if (highs - lows).sum() > _MOST_BANK_WEIGHTS:
        raise Unsupported(f"has more than {_MOST_BANK_WEIGHTS} weights. Use fewer or narrower filters.")
    for channel, (low, high) in enumerate(zip(lows, highs, strict=True)):
        run = np.zeros(high - low, int)
        for band, slope in ((channel, rising), (channel + 1, falling)):
            run[starts[band] - low : ends[band] - low] += slope[offsets[band] :][: widths[band]]
        yield low, run


def _narrowest(values: np.ndarray) -> np.ndarray:
    """Unsigned weights also make the cheapest 64-bit products."""
    return values.astype(np.uint16 if 0 <= values.min() <= values.max() <= 0xFFFF else np.int32)


@prepares("SignalFilterBankSquareRoot", types="uint64")
def square_root(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, bits, out = typed_operands(operator, "uint64 int32", "uint32")
    require_shape(bits, (), "scale")
    return map_steps(spectrum.scaled_root, [x, bits], out, (), context)


@prepares("SignalFilterBankSpectralSubtraction", types="uint32")
def spectral_subtraction(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out, noise = typed_operands(operator, "uint32", "uint32 uint32")
    channels = whole_option(operator, "num_channels")
    for tensor, role in ((x, "input"), (out, "output"), (noise, "noise estimate")):
        require_shape(tensor, (channels,), role)
    shape = spectrum.NoiseFilter(
        tuple(
            (whole_option(operator, f"{side}smoothing"), whole_option(operator, f"{side}one_minus_smoothing"))
            for side in ("", "alternate_")
        ),
        whole_option(operator, "min_signal_remaining"),
        whole_option(operator, "spectral_subtraction_bits", 0, 32),
        whole_option(operator, "smoothing_bits", 0, 31),
        bool(operator.options.get("clamping")),
    )
    estimates = updates(replace(noise, variable=True))
    yield call(spectrum.subtract_noise, writes(out), writes(noise), estimates, reads(x), channels, shape)


@prepares("SignalPCAN", types="uint32")
def pcan(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, noise, gains, out = typed_operands(operator, "uint32 uint32 int16", "uint32")
    require_shape(noise, x.shape, "noise estimate")
    require(gains.size >= spectrum.GAIN_TABLE_SIZE, "its table of gains is too short")
    factors = reads(gains), whole_option(operator, "snr_shift", 0, 63)
    return map_steps(spectrum.normalised, [x, noise], out, factors, context)


@prepares("SignalFilterBankLog", types="uint32")
def log(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = typed_operands(operator, "uint32", "int16")
    along = np.linspace(0, 1, 2**spectrum.LOG_SEGMENT_BITS + 1)
    bulges = constant(np.round((np.log2(1 + along) - along) * 2**16).astype(np.uint16))
    shift, scale = (
        whole_option(operator, "input_correction_bits", 0, 31),
        whole_option(operator, "output_scale"),
    )
    return map_steps(spectrum.scaled_log, [x], out, (bulges, shift, scale), context)
