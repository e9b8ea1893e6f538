"""The columns that a face mesh adds to records, which `Face` and detection files know."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MESH_POINTS = 478
_NAMES = """
_neutral browDown* browInnerUp browOuterUp* cheekPuff cheekSquint* eyeBlink* eyeLookDown* eyeLookIn*
eyeLookOut* eyeLookUp* eyeSquint* eyeWide* jawForward jawLeft jawOpen jawRight mouthClose
mouthDimple* mouthFrown* mouthFunnel mouthLeft mouthLowerDown* mouthPress* mouthPucker mouthRight
mouthRollLower mouthRollUpper mouthShrugLower mouthShrugUpper mouthSmile* mouthStretch*
mouthUpperUp* noseSneer*
"""
EXPRESSIONS = tuple(
    name.replace("*", side)
    for name in _NAMES.split()
    for side in (("Left", "Right") if "*" in name else ("",))
)
"""In the order of the model's outputs."""
MESH_COLUMNS: dict[str, type] = {"mesh": np.ndarray, "pose": tuple, "expressions": dict}
"""They hold objects, so that the many faces of a crowd that have no mesh take no room."""


def mesh_column(records: NDArray[Any], name: str) -> list[Any]:
    """Each record's value, or None."""
    if name not in (records.dtype.names or ()) or records.dtype[name] != np.dtype(object):
        return [None] * len(records)
    return [value if isinstance(value, MESH_COLUMNS[name]) else None for value in records[name]]
