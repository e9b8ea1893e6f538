"""Putting corrections into a scene's tree."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine.corrections.model import Corrections
from engine.document.registry import node_type
from engine.flow.picture import Box
from engine.flow.regions import Records
from engine.media.frame import Frame
from engine.run.wiring import main_masks
from engine.tree.node import Node
from engine.tree.redaction import Mask
from engine.tree.sensor import Sensor, sensor_above

_LOOK = ("mode", "color", "cells")
_OUTLINE = {"scale": 2.0, "padding": 2.0, "shape": "oval"}


class _Corrected(Sensor):
    """Its parent's detections, less those that are shown or deleted."""

    refines = True
    corrections: Corrections
    lists_drawn = False
    """Whether the faces that were drawn in are among its own, for `--detections`."""

    @property
    def dismissed(self) -> Records:
        records = self.above.records
        return records.take(list(self.corrections.claims(self.picture.frame, records["box"])))

    def sense(self) -> Records:
        records, frame = self.above.records, self.picture.frame
        kept = np.delete(records, list(self.corrections.claims(frame, records["box"])))
        boxes = self.corrections.boxes(frame, "hide") if self.lists_drawn else []
        drawn = np.zeros(len(boxes), records.dtype)
        drawn["box"] = drawn["cover"] = np.reshape(boxes, (-1, 4))
        drawn["score"] = 1
        return np.concatenate([kept, drawn])


def painter(masks: list[Mask], faces: bool, boxes: Callable[[Frame], list[Box]]) -> Node:
    """A mask that looks like the scene's own. Nothing that spares a face applies to it."""
    node: Any = node_type("RegionMaskNode")("DrawnFaces" if faces else "DrawnRegions")
    styled = [mask for mask in masks if mask.properties.get("mode") is node.properties["mode"]]
    like = max(styled, key=lambda mask: mask.uses_detections, default=node)
    for name in _LOOK:
        node.set(name, getattr(like, name))
    for name, usual in _OUTLINE.items() if faces else ():
        node.set(name, getattr(like, name) if like.uses_detections else usual)
    node.boxes = lambda: boxes(node.picture.frame)
    mask: Node = node
    return mask


def _last_sensors(root: Node, masked: set[Sensor]) -> list[Sensor]:
    """Those that `--detections` lists for the masks' faces, such as a mesh beside a mask."""
    sensors = (node for node in root.walk() if isinstance(node, Sensor))
    running = [s for s in sensors if all(node.enabled for node in (s, *s.ancestors()))]
    refined = {above for sensor in running for above in sensor.upstream()}
    return [s for s in running if s not in refined and masked & {s, *s.upstream()}]


def correct(root: Node, corrections: Corrections) -> None:
    """For a tree that has not started."""
    masks = main_masks(root)
    wired = {m: sensor for m in masks if m.uses_detections and (sensor := sensor_above(m))}
    last = _last_sensors(root, set(wired.values()))
    corrected: dict[Sensor, _Corrected] = {}
    for sensor in dict.fromkeys([*last, *wired.values()]):
        node = corrected[sensor] = sensor.add_child(_Corrected("Corrections"))
        node.corrections, node.lists_drawn = corrections, len(corrected) == 1
        node.is_listed = sensor in last
        for sibling in sensor.children[:-1]:  # it must sense before any of them
            sensor.remove_child(sibling)
            sensor.add_child(sibling)
    for mask, sensor in wired.items():
        mask.detections_from = corrected[sensor]
    kinds = {item.kind for item in corrections.items}
    if "hide" in kinds:
        root.add_child(painter(masks, True, lambda frame: corrections.boxes(frame, "hide")))
    if "region" in kinds:
        root.add_child(painter(masks, False, lambda frame: corrections.boxes(frame, "region")))
