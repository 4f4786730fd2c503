"""Seeded property tests of the FFT and of the steps of an audio front end, against TFLM."""

import numpy as np
import pytest

from arenite_host.model.schema import encode_type
from support.builder import Builder
from support.matching import TARGETS, Case, assert_matches, seeded_cases

pytestmark = pytest.mark.parametrize("target", TARGETS)


def of_every_length(rng, dtype, count):
    """Noise over a type's whole range would hardly ever be small."""
    bounds = np.iinfo(dtype)
    values = rng.integers(bounds.min, bounds.max, count, dtype, endpoint=True)
    return values >> rng.integers(0, bounds.bits, count).astype(dtype)


def loudest(rng, tensor):
    bounds = np.iinfo(tensor.dtype)
    return rng.choice([bounds.min, bounds.max], tensor.shape).astype(tensor.dtype)


def fft_case(dtype, lengths, seed):
    net, outputs = Builder(seed), []
    for length, rows, samples in lengths:
        options = {"T": encode_type(np.dtype(dtype)), "fft_length": length}
        x, z = net.input((*rows, samples), dtype), net.input((*rows, length + 2), dtype)
        outputs += [net.op("SignalRfft", [x], z.shape, **options)]
        outputs += [net.op("SignalIrfft", [z], (*rows, length), **options)]
    inputs = net.noise(2)
    if dtype != "float32":  # sums wrap
        inputs += [[loudest(net.rng, x) for x in net.graph.inputs] for _ in range(3)]
    return Case(net.build(*outputs), inputs, label=lengths)


@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
def test_fft_and_its_inverse(target, dtype):
    # Each radix comes first and later, with rows of odd length and with padding.
    lengths = [
        [(4, (9,), 4), (6, (2, 2), 5), (256, (), 201)],
        [(50, (3,), 49), (120, (1,), 120)],
    ]
    assert_matches(target, *[fft_case(dtype, some, seed) for seed, some in enumerate(lengths)])


def test_window(target):
    def layers(net, pick):
        size = pick(1, 7, 40, 100)
        x = net.input((*pick((), (1,), (3,), (2, 2)), size), "int16")
        weights = of_every_length(net.rng, "int16", size)
        return [net.op("SignalWindow", [x, weights], shift=shift) for shift in (0, pick(5, 12), 15)]

    assert_matches(target, *seeded_cases(layers, 4))


def test_auto_scale(target):
    net, outputs = Builder(), []
    for size in (1, 5, 16):
        x = net.input((size,), "int16")
        outputs += net.emit("SignalFftAutoScale", [x], [net.like(x), net.tensor((), "int32")])
    inputs = [[x >> bits for x in given] for bits, given in enumerate(net.noise(16))]
    for special in ([0], [-1024, 3], [-32768, -5, 0, 9, 20000], [-32768, -32767, 32767]):
        for _ in range(6):
            inputs.append([net.rng.choice(special, x.shape).astype("int16") for x in net.graph.inputs])
    assert_matches(target, Case(net.build(*outputs), inputs))


def filter_bank(net, x, channels, low, high, lightest):
    """Over frequencies `low` to `high`, in bands that may overlap, leave gaps and be empty."""
    widths = net.rng.integers(0, 9, channels + 1)
    starts = np.sort(net.rng.integers(low, high - 8, channels + 1))
    weights = net.rng.integers(lightest, 32768, (2, widths.sum())) * net.rng.integers(0, 2, (2, widths.sum()))
    tables = [np.int16(table) for table in (*weights, starts, np.cumsum(widths) - widths, widths)]
    return net.op("SignalFilterBank", [x, *tables], (channels,), "uint64", num_channels=channels)


def test_energy_and_filter_bank(target):
    net = Builder()
    x = net.input((80,), "int16")
    whole = net.op("SignalEnergy", [x], (40,), "uint32", start_index=0, end_index=40)
    part = net.op("SignalEnergy", [x], (40,), "uint32", start_index=3, end_index=34)
    banks = [filter_bank(net, part, 12, 3, 34, 0), filter_bank(net, whole, 7, 0, 40, -32768)]
    assert_matches(target, Case(net.build(whole, *banks), [*net.noise(2), [loudest(net.rng, x)]]))


def test_square_root(target):
    net = Builder()
    roots = [*of_every_length(net.rng, "uint32", 150).tolist(), 0, 1, 2**16 - 1, 2**16, 2**31, 2**32 - 1]
    # Where the root changes, and where its rounding does.
    edges = [max(r * r + more, 0) for r in roots for more in (-1, 0, r, r + 1, 2 * r)]
    values = np.concatenate([np.array(edges, "uint64"), of_every_length(net.rng, "uint64", 200)])
    inputs = [net.input(values.shape, "uint64"), net.input((), "int32")]
    data = net.build(net.op("SignalFilterBankSquareRoot", inputs, dtype="uint32"))
    assert_matches(target, Case(data, [[values, np.array(bits, "int32")] for bits in (0, 7)]))


def test_spectral_subtraction(target):
    net, outputs = Builder(), []
    x = net.input((21,), "uint32")
    for clamping, smoothing_bits, bits in ((False, 10, 14), (True, 0, 14), (True, 4, 8)):
        options = {"clamping": clamping, "smoothing_bits": smoothing_bits, "spectral_subtraction_bits": bits}
        even, odd, floor = net.rng.integers(2**bits, size=3).tolist()
        options |= {"smoothing": even, "one_minus_smoothing": 2**bits - even, "num_channels": x.size}
        options |= {"alternate_smoothing": odd, "alternate_one_minus_smoothing": 2**bits - odd}
        options["min_signal_remaining"] = floor // 4
        outputs += net.emit("SignalFilterBankSpectralSubtraction", [x], [net.like(x), net.like(x)], **options)
    inputs = [[of_every_length(net.rng, "uint32", x.size)] for _ in range(8)]
    assert_matches(target, Case(net.build(*outputs), inputs))


def test_pcan(target):
    net = Builder()
    x, noise = net.input((300,), "uint32"), net.input((300,), "uint32")
    outputs = [
        net.op("SignalPCAN", [x, noise, of_every_length(net.rng, "int16", 125)], snr_shift=shift)
        for shift in (0, 6, 20)
    ]
    inputs = [[of_every_length(net.rng, "uint32", x.size) for _ in range(2)] for _ in range(2)]
    assert_matches(target, Case(net.build(*outputs), inputs))


def test_log(target):
    net = Builder()
    x = net.input((512,), "uint32")
    outputs = [
        net.op("SignalFilterBankLog", [x], dtype="int16", input_correction_bits=bits, output_scale=scale)
        for bits, scale in ((3, 64), (0, 1600), (0, 32767))
    ]
    inputs = [[of_every_length(net.rng, "uint32", x.size)], [np.arange(x.size, dtype="uint32")]]
    assert_matches(target, Case(net.build(*outputs), inputs))
