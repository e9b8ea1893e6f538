import numpy as np

from engine import Records, Sensor, export


class Nearest(Sensor):
    """Passes on only the largest faces. In a render it is read ahead, for the tracker below it."""

    refines = True

    count: int = export(1, min=1, max=100)

    def sense(self) -> Records:
        records = self.above.records
        heights = records["box"][:, 3] - records["box"][:, 1]
        return records[np.argsort(-heights)[: self.count]]
