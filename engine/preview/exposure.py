"""The edits that a running scene refuses, whether they come from the editor, undo or a file."""

from collections.abc import Callable

from engine.document.loader import NodeId, Scene, id_of, origin_of
from engine.errors import EngineError
from engine.run.wiring import main_masks, wiring_problems
from engine.tree.node import Node
from engine.tree.redaction import Mask
from engine.tree.sensor import Sensor, sensor_above


def check_masks(
    root: Node, identify: Callable[[Node], NodeId | None], before: Scene, after: Scene
) -> None:
    """A running mask that is switched on stays, and keeps the main picture and its sensors."""
    were_main, are_main = main_masks(before.root), main_masks(after.root)
    for mask in root.walk():
        if not (isinstance(mask, Mask) and mask.enabled):
            continue
        # A mask that a script made goes wherever the nearest node from the file does.
        holder = next(filter(None, map(identify, (mask, *mask.ancestors()))))
        old, new, written = before.nodes[holder], after.nodes.get(holder), identify(mask)
        if new is None or (written and (not isinstance(new, Mask) or old.enabled > new.enabled)):
            harm = f"remove a mask, {mask.name}"
        elif mask.uses_detections and (lost := _sensors(old) - _sensors(new)):
            harm = f"take {before.nodes[min(lost)[0]].name} from a mask, {mask.name}"
        elif old in were_main and new not in are_main:
            harm = f"move a mask, {mask.name}, to a second source"
        else:
            continue
        raise EngineError(
            f"this edit would {harm}, so it is not applied. Switch the mask off in the editor "
            "first, or change the file and restart"
        )


def _sensors(node: Node) -> set[tuple[NodeId, str]]:
    """With their classes' names, since a tracker that gets a new class forgets whom it held."""
    nearest = node if isinstance(node, Sensor) else sensor_above(node)
    chain = (nearest, *nearest.upstream()) if nearest else ()
    return {(identity, type(each).__name__) for each in chain if (identity := id_of(each))}


def check_wiring(before: Scene, after: Scene) -> None:
    """Refuse a new shape that would only blank the picture."""
    if problems := list(wiring_problems(after.root)):
        known = {id_of(node) for node, _ in wiring_problems(before.root)}
        for node, problem in problems:
            if id_of(node) not in known:
                place = f"{origin_of(node).place}: " if id_of(node) else ""
                raise EngineError(f"{place}{node.path}: {problem}")
