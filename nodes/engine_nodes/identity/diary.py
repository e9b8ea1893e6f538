"""When someone was shown and when masked, for the summary."""

from engine import Frame, clock

_MOST_LISTED = 20


class Diary:
    def __init__(self) -> None:
        self._spans: dict[str, list[list[float]]] = {"shown": [], "masked": []}
        self._last: tuple[str, int] | None = None
        self._still = False

    def note(self, frame: Frame, shown: bool) -> None:
        state, end = "shown" if shown else "masked", frame.time + frame.length
        if self._last and self._last[0] == state and 0 <= frame.index - self._last[1] <= 1:
            self._spans[state][-1][1] = end
        else:
            self._spans[state].append([frame.time, end])
        self._last, self._still = (state, frame.index), frame.still

    def __str__(self) -> str:
        if not self._last:
            return "not found"
        if self._still:
            return " and ".join(state for state, spans in self._spans.items() if spans)
        return "; ".join(_listed(state, spans) for state, spans in self._spans.items())


def _listed(state: str, spans: list[list[float]]) -> str:
    times = [f"{clock(start)} to {clock(end)}" for start, end in spans[:_MOST_LISTED]]
    if rest := spans[_MOST_LISTED:]:
        seconds = sum(end - start for start, end in rest)
        times.append(f"and {len(rest)} more times until {clock(rest[-1][1])}, for {seconds:.1f} s")
    return f"{state} {', '.join(times)}" if times else f"never {state}"
