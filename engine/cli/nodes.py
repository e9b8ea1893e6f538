import json
from typing import Annotated

import typer


def nodes(
    kind: Annotated[
        str | None, typer.Argument(metavar="[TYPE]", help="Show this type's properties.")
    ] = None,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print a JSON Schema for scenes.")
    ] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the node reference.")] = False,
) -> None:
    """List the node types, or one type's properties."""
    from engine.document import reference
    from engine.document.registry import node_type, type_names

    if schema:
        typer.echo(json.dumps(reference.json_schema(), indent=1))
    elif markdown:
        typer.echo(reference.markdown())
    elif kind is None:
        for name in type_names():
            typer.echo(f"{name:<20}{reference.summary(node_type(name))}")
    else:
        found = node_type(kind)
        typer.echo(f"{kind}: {reference.summary(found)}\n")
        for prop in reference.own_properties(found):
            default = reference.describe_default(prop)
            typer.echo(f"  {prop.name} = {default}  ({reference.describe_type(prop)})")
            if prop.doc:
                typer.echo(f"      {prop.doc}")
        for signal in reference.signal_names(found):
            typer.echo(f"  signal {signal}")
