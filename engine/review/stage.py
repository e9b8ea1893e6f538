"""The masked picture, drawn from the survey, so that any frame can be shown without detecting."""

import numpy as np

from engine.corrections.model import Corrections
from engine.corrections.nodes import painter
from engine.flow.picture import Box
from engine.media.frame import Frame
from engine.review.survey import Survey
from engine.run.wiring import main_masks
from engine.tree.node import Node
from engine.tree.tree import Tree


class Stage:
    def __init__(self, scene: Node, survey: Survey) -> None:
        """It takes the scene's masks that need no detections, and the look of the others."""
        self._survey, self._corrections = survey, Corrections()
        masks, root = main_masks(scene), Node("Review")
        root.add_child(painter(masks, True, self._faces))
        root.add_child(painter(masks, False, lambda at: self._corrections.boxes(at, "region")))
        for mask in masks:
            if not mask.uses_detections and not mask.node_state.links:
                for child in mask.children:
                    mask.remove_child(child)
                if mask.parent:
                    mask.parent.remove_child(mask)
                root.add_child(mask)
        self.tree = Tree(root)

    def _faces(self, frame: Frame) -> list[Box]:
        rows = self._survey.rows[self._survey.rows_in(frame.index, frame.index)]
        rows = np.delete(rows, list(self._corrections.claims(frame, rows["box"])))
        return [*rows["cover"][rows["masked"]].tolist(), *self._corrections.boxes(frame, "hide")]

    def show(self, frame: Frame, corrections: Corrections) -> None:
        new = frame is not self.tree.picture.frame
        if new or corrections is not self._corrections:
            self._corrections = corrections
            self.tree.step(0, frame if new else None)
