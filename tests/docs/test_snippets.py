"""Runs the manual's snippets. A page's blocks run in order, in one folder that starts with `examples/`.

| After the fence          | Meaning |
|--------------------------|---------|
| `sh`                     | Runs under `sh -e`. |
| `python`                 | Runs on the host. A page's blocks share their variables. |
| `python board [TARGET]`  | Runs on the unix port or an emulated board, with `build/` or the example. |
| `python board continued` | The same, after the board block before it. |
| `text output`            | What the block before it prints. `...` matches anything. |
| `sh manual`, `python manual` | Needs hardware or an installation, so it is only parsed. |

Blocks inside an HTML comment run too, which suits set-up that readers need not see.
"""

import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

from arenite_host import compile_model
from arenite_host.cli import app
from arenite_host.device import DeviceError
from arenite_host.execution.session import local_target
from support.devices import run_on

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*.md")]


def blocks_of(markdown):
    """(words after the fence, code) of each block."""
    uncommented = re.sub(r"^<!--|-->$", "", markdown, flags=re.MULTILINE)
    return [(x.info.split(), x.content) for x in MarkdownIt().parse(uncommented) if x.type == "fence"]


def run_blocks(markdown):
    variables, on_board, printed = {}, "", ""
    for words, code in blocks_of(markdown):
        match words:
            case ["sh"]:
                printed = run_shell(code)
            case ["sh", "manual"]:
                parse_commands(code)
            case ["python"]:
                with redirect_stdout(io.StringIO()) as stream:
                    exec(code, variables)
                printed = stream.getvalue()
            case ["python", "manual"]:
                compile(code, "<snippet>", "exec")
            case ["python", "board", *rest]:
                on_board = (on_board if "continued" in rest else "") + f"print('<next>')\n{code}"
                target = next((word for word in rest if word != "continued"), local_target())
                printed = run_on(target, on_board, files=disk_for(target)).rpartition("<next>")[2]
            case ["text", "output"]:
                flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
                assert doctest.OutputChecker().check_output(code, printed, flags), f"It printed:\n{printed}"
            case ["sh" | "python" | "bash" | "py", *_]:
                pytest.fail(f"no test runs a block marked {' '.join(words)}")


def run_shell(code):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        ["sh", "-ec", f"exec 2>&1\n{code}"],
        env={**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert result.returncode == 0, f"{code}\n{result.stdout}"
    return result.stdout


def parse_commands(code):
    commands = typer.main.get_command(app).commands
    for line in re.findall(r"^(?:\S*/)?arenite (.*)", code.replace("\\\n", " "), re.MULTILINE):
        name, *arguments = shlex.split(line.rstrip("& "), comments=True)
        commands[name].make_context(name, arguments)


def disk_for(target):
    if Path("build").is_dir():
        return Path("build")
    folder = Path(f"example-{target}")
    if not folder.is_dir():
        compile_model("examples/shapes.tflite", target).write(folder)
    return folder


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_snippets_run(page):
    try:
        run_blocks(page.read_text(encoding="utf-8"))
    except (AssertionError, DeviceError) as error:
        if missing := re.search(r"The \S+ emulator needs more packages.*", str(error)):
            pytest.skip(missing[0])
        raise


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    tokens = (
        x for block in MarkdownIt().parse(page.read_text(encoding="utf-8")) for x in block.children or ()
    )
    links = (
        urlsplit(x.attrs.get("href") or x.attrs["src"]) for x in tokens if x.type in ("link_open", "image")
    )
    for link in (link for link in links if not link.scheme):
        target = page.parent / (link.path or page.name)
        assert target.exists(), link.path
        if link.fragment:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert link.fragment in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]


@pytest.mark.parametrize(
    ("markdown", "complaint"),
    [
        ("```sh\nls absent\ntrue\n```", "absent"),
        ("```sh manual\narenite compile x.tflite --tagret unix\n```", "tagret"),
        ("<!--\n```python\n1 / 0\n```\n-->", "division"),
        ("```python board\nimport pathlib\n```", "ImportError"),
        ("```python\nprint(1)\n```\n```text output\n2\n```", "It printed"),
    ],
)
def test_a_wrong_snippet_fails(markdown, complaint):
    with pytest.raises(Exception, match=complaint):
        run_blocks(markdown)
