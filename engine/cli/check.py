import typer

from engine.cli.options import Scene, Settings, parse_settings
from engine.errors import EngineError


def check(scene: Scene, settings: Settings = None) -> None:
    """Find every mistake in a scene. It needs no GPU, and it imports the scene's scripts."""
    from engine.document.loader import SceneError, load_scene
    from engine.run.wiring import wiring_problems
    from engine.tree.failures import NodeError

    try:
        root = load_scene(scene, parse_settings(settings))
        if problems := [NodeError(node, EngineError(text)) for node, text in wiring_problems(root)]:
            raise SceneError([str(problem) for problem in problems])
    except SceneError as error:
        count = len(error.problems)
        typer.echo(f"{error}\n{count} problem{'s' * (count > 1)}", err=True)
        raise typer.Exit(1) from None
    count = sum(1 for _ in root.walk())
    typer.echo(f"{scene}: {count} node{'s' * (count > 1)}, no problems")
