"""TIFF, whose pages are stills of any size and depth."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO, NamedTuple

import imageio.v3 as iio
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from engine.media.samples import Samples
from engine.media.stored import Stored, has_inks

_PLAIN = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
_TAGS = ("Orientation", "XResolution", "YResolution", "ResolutionUnit")

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # remarks on tags that we drop
warnings.filterwarnings("ignore", module=r"imageio\.plugins\.tifffile")


class _Page(NamedTuple):
    number: int
    size: tuple[int, int]
    photometric: int
    bits: int
    extra: tuple[int, ...]
    layout: tuple[int, ...]
    """Planes, depth, height, width and interleaved channels."""
    tags: dict[str, Any]


class TiffFile:
    """Making one reads only headers, through tifffile: imageio does not tell of lost pages."""

    paged = True

    def __init__(self, file: BinaryIO) -> None:
        with tifffile.TiffFile(file) as tiff:
            pages = [tiff.pages.get(number).aspage() for number in range(len(tiff.pages))]
            file.seek(tiff.pages.next_page_offset or 0)
            if not pages or file.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
                raise ValueError("pages are missing")
            # Thumbnails and a pyramid's levels only repeat a page.
            content = [page for page in pages if not (page.is_reduced or page.is_mask)]
            self._pages = [_describe(page) for page in content or pages[:1]]
        self.sizes = [page.size for page in self._pages]

    def read(self, file: BinaryIO) -> Iterator[Stored]:
        with ExitStack() as stack:
            plugins: dict[str, Any] = {}
            for page in self._pages:
                # Pillow knows palettes, inks and fax codes, and tifffile knows every depth.
                name: Any = (
                    "tifffile" if page.photometric in _PLAIN and page.bits >= 8 else "pillow"
                )
                if name not in plugins:
                    file.seek(0)
                    plugins[name] = stack.enter_context(iio.imopen(file, "r", plugin=name))
                yield (_plain if name == "tifffile" else _by_pillow)(plugins[name], page)


def _describe(page: tifffile.TiffPage) -> _Page:
    if not all(page.shaped):
        raise ValueError("a page is empty")
    tags = {name: page.tags[name].value for name in _TAGS if name in page.tags}
    for name in ("XResolution", "YResolution"):
        if isinstance(ratio := tags.get(name), tuple):
            tags[name] = ratio[0] / ratio[1] if ratio[1] else 0
    return _Page(
        page.treeindex[0],
        (int(page.imagewidth), int(page.imagelength)),
        page.photometric,
        int(np.min(page.bitspersample)),
        page.extrasamples,
        page.shaped,
        tags | {"icc_profile": page.iccprofile},
    )


def _by_pillow(plugin: Any, page: _Page) -> Stored:
    mode = plugin.metadata(page.number)["mode"]
    inks = has_inks(mode, page.tags)
    pixels = plugin.read(index=page.number, mode="CMYK" if inks else "RGBA", writeable_output=False)
    return Stored(pixels, page.tags, mode in ("LA", "PA", "RGBA"), inks, turned=True)


def _plain(plugin: Any, page: _Page) -> Stored:
    planes, depth, height, width, interleaved = page.layout
    colors = 3 if page.photometric == PHOTOMETRIC.RGB else 1
    extras = planes * interleaved - colors
    has_alpha = extras > 0 and page.extra[:1] != (EXTRASAMPLE.UNSPECIFIED,)
    if depth > 1 or (colors == 1 and extras > has_alpha):
        raise ValueError("a page holds many layers or channels; save each as a page")
    values = plugin.read(index=..., page=page.number).reshape(planes, height, width, interleaved)
    values = np.moveaxis(values, 0, 2).reshape(height, width, -1)[..., : colors + has_alpha]
    if values.dtype.kind not in "uif":
        raise ValueError("its samples are complex numbers")
    samples = _with_range(values, page)
    if page.extra[:1] == (EXTRASAMPLE.ASSOCALPHA,):
        alpha = samples.values[..., -1:] / samples.opaque
        straight = samples.colors / np.where(alpha > 0, alpha, 1)
        if values.dtype.kind != "f":
            straight = straight.round().clip(max=samples.opaque)
        samples.colors[:] = straight
        samples = samples._replace(white=max(samples.white, float(np.nanmax(straight))))
    return Stored(samples if page.bits > 8 else samples.rgba(), page.tags, has_alpha)


def _with_range(values: NDArray[Any], page: _Page) -> Samples:
    if values.dtype == np.uint16 and page.bits < 16:
        values = values << (16 - page.bits) | values >> (2 * page.bits - 16)
    inverted = page.photometric == PHOTOMETRIC.MINISWHITE
    if values.dtype.kind == "u" and inverted:
        values[..., 0] = ~values[..., 0]
    if values.dtype.kind == "u" and page.bits < 16:
        return Samples(values, 0, int(np.iinfo(values.dtype).max))
    samples = Samples.of_unknown_range(values)
    if values.dtype.kind != "u" and inverted:
        values[..., 0] = samples.black + samples.white - values[..., 0]
    return samples


def write_page(
    tiff: tifffile.TiffWriter,
    values: NDArray[Any],
    profile: bytes | None,
    dpi: tuple[float, float] | None,
) -> None:
    channels = values.shape[2]
    tiff.write(
        values if channels > 1 else values[..., 0],
        photometric="rgb" if channels > 2 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=None if channels % 2 else ["unassalpha"],
        compression="adobe_deflate",
        predictor=values.dtype.kind == "u" and values.itemsize <= 2,
        iccprofile=profile,
        resolution=dpi,
        resolutionunit="inch" if dpi else None,
        software=False,
        metadata=None,
    )
