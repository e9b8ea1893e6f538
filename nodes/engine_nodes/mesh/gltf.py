"""A glTF file's triangles and materials on the GPU. trimesh reads the file."""

import io
import json
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from engine import Buffer, DrawArguments, EngineError, Node, Resource, Texture, context, owned_by

MOST_TRIANGLES = 500_000
_MOST_BYTES = 256 << 20


class Part(NamedTuple):
    arguments: DrawArguments
    inputs: dict[str, Any]
    """For shaders/mesh/prop.vert and prop.frag."""
    blended: bool


def vertices_of(
    positions: NDArray[Any], normals: NDArray[Any], uvs: Any = 0, colors: Any = 1
) -> NDArray[np.float32]:
    """`struct Vertex` of shaders/mesh/prop.vert."""
    vertices = np.empty((len(positions), 12), np.float32)
    vertices[:, 0:3], vertices[:, 4:7], vertices[:, 8:] = positions, normals, colors
    vertices[:, [3, 7]] = uvs
    return vertices


class Prop(Resource):
    """It is read again when its file, or one that the file names, is saved."""

    def __init__(self, path: Path, node: Node) -> None:
        super().__init__()
        self._path, self._node = path, node
        self.reload()

    def reload(self) -> None:
        path, named = self._path, list[Path]()
        try:
            shapes = _read(path, named)
            count = sum(len(mesh.faces) for mesh, _ in shapes)
            if count > MOST_TRIANGLES:
                raise EngineError(f"{count:,} triangles are past the limit of {MOST_TRIANGLES:,}")
            placed = [(_vertices(mesh, matrix), mesh.visual) for mesh, matrix in shapes]
            points = np.vstack([np.zeros((0, 3)), *(vertices[:, :3] for vertices, _ in placed)])
            if not len(points) or not 0 < np.ptp(points, axis=0).max() < np.inf:
                raise EngineError("it has no triangles; export it without Draco or meshopt")
            with owned_by(self._node):
                parts = [_part(vertices, visual) for vertices, visual in placed]
        except EngineError as error:
            raise EngineError(f"{path}: {error}") from None
        except Exception as error:  # trimesh passes on whatever a damaged file causes
            raise EngineError(f"{path}: not a glTF 2.0 file, or a damaged one ({error})") from None
        self.parts = sorted(parts, key=lambda part: part.blended)
        self.bounds = points.min(axis=0), points.max(axis=0)
        self.files = tuple(file.resolve() for file in (path, *named))


def _read(path: Path, named: list[Path]) -> list[tuple[Any, NDArray[np.float64]]]:
    """Each mesh with its matrix. The files that it takes data from are added to `named`."""
    import trimesh

    def read(file: Path) -> bytes:
        if not file.is_file():
            raise EngineError(f"{file} is missing")
        if file.stat().st_size > _MOST_BYTES:
            raise EngineError(f"{file.name} is larger than the limit of {_MOST_BYTES >> 20} MB")
        return file.read_bytes()

    class Beside(trimesh.resolvers.FilePathResolver):
        def get(self, name: str) -> bytes:
            file = path.parent / unquote(name).replace("\\", "/")
            named.append(file)
            try:
                return read(file)
            except EngineError as error:
                failures.append(error)  # trimesh would leave a texture out without a word
                raise

    failures: list[EngineError] = []
    data = read(path).removeprefix(b"\xef\xbb\xbf")
    kind = "glb" if data.startswith(b"glTF") else "gltf"
    if kind == "gltf":
        json.loads(data)  # or trimesh would go looking for another file
    scene = trimesh.load_scene(io.BytesIO(data), kind, Beside(str(path)))
    if failures:
        raise failures[0]
    placed = (scene.graph[node] for node in scene.graph.nodes_geometry)
    shapes = [(scene.geometry[name], matrix) for matrix, name in placed]
    return [each for each in shapes if isinstance(each[0], trimesh.Trimesh) and len(each[0].faces)]


def _vertices(mesh: Any, matrix: NDArray[np.float64]) -> NDArray[np.float32]:
    linear, visual = matrix[:3, :3], mesh.visual
    uvs = getattr(visual, "uv", None)
    colors = visual.vertex_colors if visual.kind == "vertex" else None
    colors = getattr(visual, "vertex_attributes", {}).get("color", colors)
    if colors is not None:
        colors = colors / (np.iinfo(colors.dtype).max if colors.dtype.kind in "iu" else 1)
        colors = np.column_stack([colors, np.ones(len(colors))])[:, :4]
    vertices = vertices_of(
        mesh.vertices @ linear.T + matrix[:3, 3],
        mesh.vertex_normals @ np.linalg.pinv(linear),
        0 if uvs is None else uvs * (1, -1) + (0, 1),  # trimesh counts v from the bottom
        1 if colors is None else colors,
    )
    corners: NDArray[np.float32] = vertices[mesh.faces.ravel()]
    return corners


def _part(vertices: NDArray[np.float32], visual: Any) -> Part:
    def setting(name: str, default: Any) -> Any:
        value = getattr(getattr(visual, "material", None), name, None)
        return default if value is None else value

    pixels = np.full((1, 1, 4), 255, np.uint8)
    if image := setting("baseColorTexture", None):
        image = image.convert("RGBA")
        image.thumbnail((context().limits.texture_size,) * 2)
        pixels = np.asarray(image)
    texture = Texture(pixels.shape[1], pixels.shape[0], mipmaps=True)
    texture.write(pixels)
    mode, plain = setting("alphaMode", "OPAQUE"), not hasattr(visual, "material")
    inputs = {
        "Vertices": Buffer(vertices),
        "base_texture": texture,
        "base_color": tuple(np.divide(setting("baseColorFactor", [255] * 4), 255).tolist()),
        "emission": tuple(map(float, setting("emissiveFactor", (0, 0, 0))))
        if setting("emissiveTexture", None) is None
        else (0, 0, 0),
        # Where a map sets them, the factors are usually 1 and say nothing.
        "metallic": 0.0
        if plain or setting("metallicRoughnessTexture", None)
        else setting("metallicFactor", 1.0),
        "roughness": setting("roughnessFactor", 1.0),
        "cutoff": setting("alphaCutoff", 0.5) if mode == "MASK" else 0.0,
        "blended": mode == "BLEND",
    }
    return Part(DrawArguments(len(vertices)), inputs, mode == "BLEND")
