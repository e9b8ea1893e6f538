"""Options that several commands share."""

import logging
from typing import Annotated

import typer

from engine.errors import EngineError

log = logging.getLogger("engine")

Scene = Annotated[str, typer.Argument(help="A scene file, or a bundled scene such as 'face'.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NODE.PROPERTY=VALUE", help="Set a property. May be repeated."),
]
DetectionsPath = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Write each frame's faces as JSON Lines; - prints them."),
]


def parse_settings(settings: list[str] | None) -> dict[str, str]:
    parsed = {}
    for setting in settings or ():
        target, equals, value = setting.partition("=")
        if not equals:
            raise EngineError(f"--set takes NODE.PROPERTY=VALUE, not '{setting}'")
        if target.strip() in parsed:
            log.warning("only the last --set %s counts; put commas between a list's items", target)
        parsed[target.strip()] = value
    return parsed
