"""Prints package.json, from which mip installs the runtime. `make package.json` runs this."""

import json
import tomllib
from pathlib import Path

firmware = Path(__file__).parent
project = tomllib.loads((firmware.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
paths = sorted(path.relative_to(firmware).as_posix() for path in firmware.glob("arenite/**/*.py"))
urls = ",\n".join(f"    {json.dumps([path, f'firmware/{path}'])}" for path in paths)
print(f'{{\n  "version": "{project["version"]}",\n  "urls": [\n{urls}\n  ]\n}}')
