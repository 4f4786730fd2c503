"""What repeats exactly: instructions, estimated cycles and bytes, on the emulated boards."""

import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from statistics import geometric_mean

from arenite_host import Options, Weights, bench, compile_model
from arenite_host.device.boards import CHIPS
from arenite_host.memory.placement import live_bound
from support.public_models import (
    CONVOLUTIONAL,
    CORE_MODELS,
    RECORD,
    baselines,
    mean_ratio,
    model_names,
    model_path,
    recorded,
)

RECORDED_FIGURES = ["instructions", "arena_bytes", "code_bytes"]


def _measure(path, target, options, cycles, frozen):
    build = compile_model(path, target, "model", options)
    packing = build.plan.head_bytes / live_bound(build.plan.buffers) - 1
    return asdict(bench(build, cycles=cycles, frozen=frozen)) | {"packing": packing}


def measure(shared, names, target="cortex-m4", options=None, cycles=False, frozen=False):
    with ProcessPoolExecutor() as pool:
        jobs = [pool.submit(_measure, model_path(shared, n), target, options, cycles, frozen) for n in names]
        return {name: job.result() for name, job in zip(names, jobs, strict=True)}


def _record(target, measured):
    figures = {name: {key: own[key] for key in RECORDED_FIGURES} for name, own in measured.items()}
    RECORD.write_text(json.dumps(recorded() | {target: figures}, indent=1, sort_keys=True) + "\n")


def _compared(heading, ours, peers, pairs):
    """For each (our figure, the peer's): both, and how many times smaller ours is."""
    yield heading
    for name, own in ours.items():
        peer = peers.get(name, {})
        cells = [(own[a], peer.get(b), peer and peer[b] / own[a]) for a, b in pairs]
        yield [name, *(cell or None for three in cells for cell in three)]
    both = [name for name in ours if name in peers]
    means = [mean_ratio((peers[n][b] for n in both), (ours[n][a] for n in both)) for a, b in pairs]
    yield ["**Geometric mean**", *(cell for mean in means for cell in (None, None, mean))]


def _peer(shared, build):
    return {name: builds[build] for name, builds in baselines(shared).items()}


def _against_cmsis_nn(shared, measured):
    heading = [
        "Model",
        "Instructions",
        "TFLM",
        "Ratio",
        "Est. cycles",
        "TFLM",
        "Ratio",
        "Arena",
        "TFLM",
        "Ratio",
    ]
    pairs = [("instructions",) * 2, ("cycles_estimate",) * 2, ("arena_bytes", "total")]
    return _compared(heading, measured, _peer(shared, "m4_cmsis_nn"), pairs)


def core(shared):
    return _against_cmsis_nn(shared, measure(shared, CORE_MODELS, cycles=True))


def whole_cost(shared):
    peers = _peer(shared, "m4_cmsis_nn")
    frozen, imported = (measure(shared, CORE_MODELS, frozen=frozen) for frozen in (True, False))
    yield [
        *("Model", "Arena", "Heap", "Stack", "RAM", "TFLM arena", "TFLM stack", "TFLM RAM"),
        *("Code", "Flash", "TFLM flash", "Heap, imported"),
    ]
    for name, own in frozen.items():
        ram = [own["arena_bytes"], own["heap_bytes"], own["stack_bytes"]]
        peer_ram = [peers[name]["total"], peers[name]["stack"]]
        flash = [own["code_bytes"], own["flash_bytes"], peers[name]["flash_with_model"]]
        yield [name, *ram, sum(ram), *peer_ram, sum(peer_ram), *flash, imported[name]["heap_bytes"]]


def plans(shared):
    default, whole, fed, streamed = (
        measure(shared, CORE_MODELS, options=options)
        for options in (None, Options(rows=False), Options(feed_rows=True), Options(weights=Weights.STREAM))
    )
    yield [
        *(
            "Model",
            "Arena, whole tensors",
            "Arena, default",
            "Over the live bound",
            "Arena, fed",
            "Arena, streamed",
        ),
        *("Instructions, default over whole", "Instructions, streamed over default"),
    ]
    for name in CORE_MODELS:
        arenas = [plan[name]["arena_bytes"] for plan in (whole, default, fed, streamed)]
        costs = [
            a[name]["instructions"] / b[name]["instructions"] - 1
            for a, b in ((default, whole), (streamed, default))
        ]
        yield [
            name,
            *arenas[:2],
            f"{default[name]['packing']:.1%}",
            *arenas[2:],
            *(f"{x:+.1%}" for x in costs),
        ]


def all_models(shared):
    measured = measure(shared, model_names(shared), cycles=True)
    _record("cortex-m4", measured)
    return _against_cmsis_nn(shared, measured)


def espressif(shared):
    c3, xtensa = (measure(shared, model_names(shared), target) for target in ("esp32c3", "esp32"))
    _record("esp32c3", c3)
    _record("esp32", xtensa)
    heading = ["Model", "esp32c3", "TFLM with ESP-NN", "Ratio"]
    rows = _compared(heading, c3, _peer(shared, "rv32imc_esp_nn"), [("instructions",) * 2])
    for row, last in zip(
        rows, ["esp32", *(own["instructions"] for own in xtensa.values()), None], strict=True
    ):
        yield [*row, last]


def targets(shared):
    macs = {name: figures["macs"] for name, figures in baselines(shared).items()}
    measured = {target: measure(shared, CORE_MODELS, target) for target in CHIPS}
    yield [
        "Target",
        "Instructions per MAC, core",
        "The four CNNs",
        "Largest arena over cortex-m4's",
        "Most code",
    ]
    for target, own in measured.items():
        per_mac = [
            f"{geometric_mean(own[name]['instructions'] / macs[name] for name in names):.2f}"
            for names in (CORE_MODELS, CONVOLUTIONAL)
        ]
        arena = max(own[name]["arena_bytes"] / measured["cortex-m4"][name]["arena_bytes"] for name in own)
        yield [target, *per_mac, f"{arena - 1:+.1%}", max(figures["code_bytes"] for figures in own.values())]
