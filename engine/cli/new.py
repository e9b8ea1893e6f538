import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from engine.errors import EngineError


def new(folder: Annotated[Path, typer.Argument(help="Where to make the project.")]) -> None:
    """Make a working project: a scene, a script and a shader."""
    from engine.destination import Destination
    from engine.document.reference import json_schema
    from engine.files import ASSETS

    files = {path.name: path.read_bytes() for path in (ASSETS / "project").glob("*.*")}
    files["scene.schema.json"] = json.dumps(json_schema(), indent=1).encode()
    if taken := [name for name in sorted(files) if (folder / name).exists()]:
        raise EngineError(f"{folder} already holds {', '.join(taken)}; nothing was written")
    for name, content in files.items():
        Destination(folder / name).claim().write_bytes(content)
    quote = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    typer.echo(f"Made {', '.join(sorted(files))}. Now run:")
    typer.echo(f"  engine play {quote([str(folder / 'scene.yaml')])}")
