"""How often a named person is shown, and whether anyone is shown who should not be.

python benchmarks/people.py [DETECTOR ...]
"""

import sys
import tempfile
from pathlib import Path

import cast
from common import row
from hardship import write_frames


def trials(folder):
    """A name, frames, their rate, a setting, its value, and who should then be shown."""
    both, man, woman = cast.actors()
    caller, david = cast.shot("carphone.mp4", "caller"), cast.shot("david.webm", "David")[299:]
    his, hers = cast.photo(folder / "m.png", man[30]), cast.photo(folder / "w.png", woman[21])
    joined, her = both + man + woman, woman + woman[::-1] + woman
    yield "three shots", joined, 12, "spare_people", his, "man"
    yield "three shots", joined, 12, "spare_people", hers, "woman"
    yield "three shots", joined, 12, "only_people", his, "woman"
    yield "three shots", joined, 12, "only_people", hers, "man"
    swapped = [cast.with_face_of(*pair) for pair in zip(man, caller, strict=False)]
    for name, frames, other in (
        ("turns", cast.taking_turns(man, her, 0), "woman"),
        ("turns, face only", cast.taking_turns(man, swapped, 1), "caller"),
        ("dissolve", cast.dissolve(man, her, 12), "woman"),
        ("dissolve, face only", cast.dissolve(man, swapped, 24), "caller"),
    ):
        yield name, frames, 12, "spare_people", his, "man"
        yield name, frames, 12, "only_people", his, other
        yield name, frames, 12, "spare_ids", 1, "man"
    yield "woman", woman, 12, "spare_ids", 1, "woman"
    yield "Carphone", caller, 30, "spare_ids", 1, "caller"
    yield "David", david[::2], 12, "spare_people", cast.photo(folder / "d.png", david[60]), "David"
    yield "David", david[::2], 12, "only_people", folder / "d.png", None


def measure(frames, masks, wanted):
    showing = cast.showing(frames, masks)
    shown = showing.pop(wanted, [])
    return f"{sum(shown)} of {len(shown)}", f"{sum(map(sum, showing.values()))}"


def main(folder, detectors):
    row("Clip", "Setting", "Detector", "Rightly shown", "Wrongly", "Live: rightly", "Wrongly")
    for name, frames, rate, setting, value, wanted in trials(folder):
        video = write_frames(folder / "clip.mp4", [picture for picture, _ in frames], rate)
        for detector in detectors:
            settings = {f"Mask.{setting}": str(value), "Mask.mode": "solid"}
            settings["Detector.model"] = detector
            results = [cast.coverages(frames, settings, each, rate) for each in (video, None)]
            figures = [figure for masks in results for figure in measure(frames, masks, wanted)]
            row(name, f"{setting}, to show {wanted or 'no one'}", detector, *figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:] or ["builtin"])
