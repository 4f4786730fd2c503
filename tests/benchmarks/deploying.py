"""Deploys every core model, by the command, onto emulated boards with 100 KB of heap. `make deploy-all`."""

import json
import os
import subprocess
import sys
from pathlib import Path

from arenite_host.device import start_emulator
from support.devices import ONE_TARGET_PER_INSTRUCTION_SET
from support.public_models import CORE_MODELS


def main(targets):
    models = Path(os.environ["ARENITE_SHARED"], "models")
    print("| Target | Model | Weights | Arena | Heap, about | TFLM's bytes |\n|---|---|---|--:|--:|---|")
    exact = []
    for target in targets:
        with start_emulator(target) as board:
            for name in CORE_MODELS:
                command = ["deploy", models / f"{name}.tflite", "--port", board.port, "--json"]
                printed = subprocess.check_output([sys.executable, "-m", "arenite_host.cli", *command])
                [model] = json.loads(printed)["models"]
                exact.append(model["check"]["exact"] and model["check"]["reference"] == "TFLM")
                sizes = f"{model['arena_bytes']:,} | {model['heap_bytes']:,}"
                print(f"| {target} | {name} | {model['weights']} | {sizes} | {exact[-1]} |", flush=True)
    return all(exact)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:] or ONE_TARGET_PER_INSTRUCTION_SET))
