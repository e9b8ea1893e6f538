"""Named models: from ENGINE_MODEL_DIR, else the cache, else the hub or a pinned address."""

import hashlib
import logging
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from engine import limits
from engine.errors import EngineError, cause_of
from engine.files import cache_folder, whole_file, write_errors

log = logging.getLogger("engine")


class StoredModel:
    """A file that is known by its checksum, and is downloaded when first needed."""

    sha256: str
    if TYPE_CHECKING:

        @property
        def file(self) -> str: ...
        @property
        def url(self) -> str: ...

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
        raise NotImplementedError

    def _failure(self, error: Exception | None = None) -> EngineError:
        problem = f"the download of {self.file} has the wrong SHA-256"
        if error:
            cause = cause_of(error.__cause__ or error).strip().partition("\n")[0]
            problem = f"cannot download {self.file} ({cause})"
        advice = f"Get it from {self.url} and put it in {self.cached.parent} or ENGINE_MODEL_DIR."
        return EngineError(f"{problem}.\n{advice}")


@dataclass(frozen=True)
class HubModel(StoredModel):
    repository: str
    file: str
    sha256: str
    revision: str = "main"

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.file}"

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        names, revision = (self.repository, self.file), self.revision
        path = Path(str(try_to_load_from_cache(*names, revision=revision)))
        if not self._is_sound(path):
            log.info("downloading %s", self.url)
            try:
                again = path.exists()
                path = Path(
                    hf_hub_download(*names, revision=revision, token=False, force_download=again)
                )
            except Exception as error:  # the hub, its HTTP client and the disk each have their own
                raise self._failure(error) from None
            if not self._is_sound(path):
                raise self._failure()
        # A copy of our own spares later launches the import of the hub's client.
        with suppress(EngineError), whole_file(self.cached) as scratch:
            shutil.copyfile(path, scratch)
        return path


@dataclass(frozen=True)
class UrlModel(StoredModel):
    url: str
    sha256: str

    @property
    def file(self) -> str:
        return urlsplit(self.url).path.rpartition("/")[2]

    def _download(self) -> Path:
        from filelock import FileLock

        log.info("downloading %s", self.url)
        with write_errors(self.cached):
            self.cached.parent.mkdir(parents=True, exist_ok=True)
            # A second process waits for the first one's copy.
            with FileLock(self.cached.with_name(f".{self.file}.download")):
                if not self._is_sound(self.cached):
                    with whole_file(self.cached) as scratch:
                        self._receive(scratch)
        return self.cached

    def _receive(self, path: Path) -> None:
        import httpx2

        try:
            with (
                httpx2.stream("GET", self.url, follow_redirects=True, timeout=20) as response,
                path.open("wb") as file,
            ):
                response.raise_for_status()
                promised = int(response.headers.get("Content-Length", 0))
                for chunk in response.iter_bytes():
                    if max(promised, file.tell() + len(chunk)) > limits.MODEL_BYTES:
                        raise ValueError(f"larger than the limit of {limits.MODEL_BYTES >> 20} MB")
                    file.write(chunk)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            raise self._failure(error) from None
        if not self._is_sound(path):
            raise self._failure()
