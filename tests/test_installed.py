"""The wheel holds all that the commands need."""

import os
import shutil
import site
import subprocess
import sys

from support.commands import EXAMPLES
from support.deploying import board_with


def test_a_wheel_works_outside_the_checkout(tmp_path, pytestconfig):
    source, environment, work = tmp_path / "source", tmp_path / "environment", tmp_path / "work"
    ignored = shutil.ignore_patterns(".*", "build", "tests", "*.egg-info", "__pycache__")
    shutil.copytree(pytestconfig.rootpath, source, ignore=ignored)
    shutil.copytree(EXAMPLES, work)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    shutil.rmtree(source)
    install = ["--python", environment / "bin/python", "install", "--no-deps", *tmp_path.glob("*.whl")]
    subprocess.run([*pip, *install], check=True)
    # It borrows the libraries. Their folder's own .pth files, which lead to the checkout, are not read.
    next(environment.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        site.getsitepackages()[0]
    )

    def run(program, *arguments):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.check_output(
            [environment / "bin" / program, *arguments], cwd=work, env=variables, text=True
        )

    homes = run("python", "-c", "import arenite as a, arenite_host as b, arenite_boards as c; print(a, b, c)")
    assert homes.count(str(environment)) == 3
    run("arenite", "compile", "shapes.tflite", "--target", "esp32", "-o", "out")
    assert (work / "out/shapes_code.mpy").exists()
    drawing = min((work / "drawings").iterdir())
    assert run("arenite", "run", "shapes.tflite", drawing, "--labels", "labels.txt").count(drawing.stem) > 1
    with board_with(tmp_path) as board:
        assert "gave TFLM's bytes" in run("arenite", "deploy", "shapes.tflite", "--port", board.port)
    run("arenite", "firmware", "shapes.tflite", "--board", "PYBV11", "--manifest-only")
    assert "PYBV10" in (work / "build/firmware/manifest.py").read_text()
