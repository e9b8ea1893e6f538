"""Mistakes in how masks and sensors are joined, found without running anything."""

from collections.abc import Iterator
from functools import partial

from engine.flow.picture import Picture
from engine.run.source import Source, main_source
from engine.tree.node import Node, pictured_nodes, sources_of
from engine.tree.redaction import UNSHOWN, Mask
from engine.tree.sensor import Sensor, sensor_above


def source_for(node: Node, main: Source | None) -> Source | None:
    """Whose picture it will work on."""
    sources = (each for each in sources_of(node, Picture) if isinstance(each, Source))
    return next((each for each in sources if each is main or each.source != "auto"), main)


def main_masks(root: Node) -> list[Mask]:
    """Those that are switched on, and are for the picture that is shown and saved."""
    main = main_source(root)
    masks = (node for node in root.walk() if isinstance(node, Mask) and node.enabled)
    return [mask for mask in masks if source_for(mask, main) is main]


def wiring_problems(root: Node) -> Iterator[tuple[Node, str]]:
    """Each of these would blank the picture, or end the run, at the first frame."""
    main, order = main_source(root), {node: n for n, node in enumerate(root.walk())}
    source_of = partial(source_for, main=main)

    def switched_off(node: Node) -> Node | None:
        return next((each for each in (node, *node.ancestors()) if not each.enabled), None)

    masks = [node for node in order if isinstance(node, Mask) and node.enabled]
    refiners = [n for n in order if isinstance(n, Sensor) and n.refines and not switched_off(n)]
    for node in (*masks, *refiners):
        sensor = sensor_above(node)
        if off := switched_off(node):
            yield node, f"{off.path} is switched off above it; to show faces, switch off the mask"
        elif isinstance(node, Mask) and not node.uses_detections:
            continue
        elif sensor is None:
            yield node, "it gets no detections; put it under a detector, or set detections_from"
        elif off := switched_off(sensor):
            yield node, f"it gets no detections, because {off.path} is switched off"
        elif source_of(sensor) is not source_of(node):
            yield node, f"its detections, from {sensor.path}, are of another picture"
        elif isinstance(node, Sensor) and order[sensor] > order[node]:
            yield node, f"its detections come from {sensor.path}, which must be earlier in the file"
    parts = [mask for mask in masks if not mask.hides_room]
    shown = {main, *map(source_of, pictured_nodes(root))}
    if parts and shown.isdisjoint(map(source_of, parts)):
        yield parts[0], f"it {UNSHOWN}"
