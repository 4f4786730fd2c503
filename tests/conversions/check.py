"""Holds each converted model against the reference, and says how far its outputs are from LiteRT's.

python check.py FOLDER [TARGET [PATTERN]]
"""

import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from arenite_host import AreniteError, compile_model, run, verify


def stored(sample, tensor):
    if tensor.quantization:
        sample = np.round(sample / tensor.scale + tensor.zero_point).clip(-128, 127)
    return sample[None].astype(tensor.dtype)


def distance_from_litert(path, build, given):
    """The largest, as a share of an output's largest magnitude or of its type's range."""
    litert = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    litert.allocate_tensors()
    litert.set_tensor(litert.get_input_details()[0]["index"], given)
    litert.invoke()
    wanted = [litert.get_tensor(output["index"]) for output in litert.get_output_details()]
    return max(
        np.abs(own.astype(float) - right).max() / (256 if right.dtype == np.int8 else np.abs(right).max())
        for own, right in zip(run(build, [[given]])[0], wanted, strict=True)
    )


def check(path, target):
    build = compile_model(path, target, "model")
    samples = np.load(path.with_name(path.stem.rpartition("-")[0] + ".npy"))
    inputs = [[stored(sample, build.model.main.inputs[0])] for sample in samples]
    verdict = verify(build, inputs, noise=1)
    exactness = f"within {verdict.tolerance:.2g}" if verdict.tolerance else "bit for bit"
    figures = f"arena {build.arena_bytes}, from LiteRT {distance_from_litert(path, build, inputs[0][0]):.1g}"
    return verdict.ok, f"{verdict.difference or exactness}, {figures}"


def main(folder, target="unix", pattern="*"):
    results = []
    for path in sorted(Path(folder).glob(f"{pattern}.tflite")):
        try:
            ok, text = check(path, target)
        except AreniteError as error:
            ok, text = False, str(error)
        print(f"{'ok' if ok else 'FAILED':7}{path.stem:32}{text}", flush=True)
        results.append(ok)
    print(f"{sum(results)} of {len(results)} match the reference.")
    return not (results and all(results))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
