"""Named models: from ENGINE_MODEL_DIR, else the cache, else the hub."""

import hashlib
import logging
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine.errors import EngineError, cause_of
from engine.files import cache_folder, whole_file

log = logging.getLogger("engine")


@dataclass(frozen=True)
class HubModel:
    repository: str
    file: str
    sha256: str
    revision: str = "main"

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.file}"

    @property
    def cached(self) -> Path:
        return cache_folder() / "models" / self.file

    def _is_sound(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except OSError:
            return False

    def find(self) -> Path | None:
        """The model's file, if a sound copy is on this machine."""
        folder = os.environ.get("ENGINE_MODEL_DIR")
        if folder and (own := Path(folder) / self.file).exists():
            if not self._is_sound(own):
                raise EngineError(
                    f"{own} is cut off or is another model: its SHA-256 should be {self.sha256}. "
                    f"Replace it with {self.url}"
                )
            return own
        return self.cached if self._is_sound(self.cached) else None

    def fetch(self) -> Path:
        return self.find() or self._download()

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        names, revision = (self.repository, self.file), self.revision
        path = Path(str(try_to_load_from_cache(*names, revision=revision)))
        if not self._is_sound(path):
            log.info("downloading %s", self.url)
            advice = (
                f"Get it from {self.url} and put it in {self.cached.parent} or ENGINE_MODEL_DIR."
            )
            try:
                again = path.exists()
                path = Path(
                    hf_hub_download(*names, revision=revision, token=False, force_download=again)
                )
            except Exception as error:  # the hub, its HTTP client and the disk each have their own
                cause = cause_of(error.__cause__ or error).strip().partition("\n")[0]
                raise EngineError(f"cannot download {self.file} ({cause}).\n{advice}") from None
            if not self._is_sound(path):
                raise EngineError(f"the download of {self.file} has the wrong SHA-256.\n{advice}")
        # A copy of our own spares later launches the import of the hub's client.
        with suppress(EngineError), whole_file(self.cached) as scratch:
            shutil.copyfile(path, scratch)
        return path
