"""When a recurrent model's state goes on from the last frame, and when it starts from zeros."""

from collections.abc import Mapping

from engine import Network, Picture


class Memory:
    def __init__(self, state: Mapping[str, str]) -> None:
        self._state = state
        self._network: Network | None = None
        self._serial, self._index, self._masked = -1, -1, False

    def notice(self, picture: Picture) -> None:
        """Forget at a new photo, a seek or a loop, and what was seen before a mask came on."""
        frame = picture.frame
        broken = frame.jump or frame.still or frame.index < self._index
        if broken or picture.masked > self._masked:
            self._network = None
        self._index, self._masked = frame.index, picture.masked

    def recall(self, network: Network, picture: Picture) -> None:
        """Set the state for a run on this picture. A picture that is drawn again gets the same."""
        self.notice(picture)
        if network is not self._network:
            network.reset()
        elif picture.serial != self._serial:
            network.feed_back(self._state)
        self._network, self._serial = network, picture.serial
