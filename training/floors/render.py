"""Ray-casts a room: lamps, soft shadows, dim corners and reflections."""

from __future__ import annotations

import cv2
import numpy as np
import open3d

from pix2g_kg.schema.pinhole import depth_points
from training.floors.materials import SIDE
from training.floors.rooms import Room

WIDTH, HEIGHT = 448, 336
SHADOW_STRIDE, SHADOW_RAYS = 4, 8


def render(room: Room, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An RGB image from a random viewpoint, and which of its pixels show floor."""
    tracer = _Tracer(room)
    eye, target = room.viewpoint()
    forward = _unit(target - eye)
    right = _unit(np.cross(forward, (*rng.normal(0, 0.02, 2), 1)))
    focal = WIDTH * rng.uniform(0.5, 1.1)
    rays = depth_points(np.ones((HEIGHT, WIDTH)), np.array([[focal, 0, WIDTH / 2], [0, focal, HEIGHT / 2], [0, 0, 1]]))
    rays = _unit(rays @ np.array([right, np.cross(forward, right), forward])).astype(np.float32)
    parts, points, normals = tracer.hit(eye.astype(np.float32), rays)

    coarse = np.s_[::SHADOW_STRIDE, ::SHADOW_STRIDE]
    starts, facing = (points + 0.004 * normals)[coarse], normals[coarse]
    scatter = rng.standard_normal((SHADOW_RAYS, *starts.shape), np.float32)
    openness = np.minimum(tracer.distance(starts, _unit(_unit(scatter) + facing)), 1).mean(0)
    light = rng.uniform(0.4, 0.9) * _smooth(openness)
    for lamp in (rng.uniform((-0.4, -0.4, 0.55), (0.4, 0.4, 0.85), (2, 3)) * room.extent).astype(np.float32):
        lit = (tracer.distance(starts, lamp + 0.15 * scatter[:2] - starts) > 0.9).mean(0, dtype=np.float32)
        towards = lamp - points
        squared = _dot(towards, towards)
        light += (
            rng.uniform(0.2, 1)
            * _smooth(lit)
            * np.maximum(_dot(towards, normals), 0)
            / np.sqrt(squared)
            / (1 + squared / 8)
        )

    glows, gloss, is_floor = np.array(
        [(p.material.glows, p.material.gloss, p.is_floor) for p in room.parts], np.float32
    ).T
    image = tracer.colour(parts, points, normals) * np.where(glows[parts], 1.3, light)[..., None]
    mirrored = tracer.hit(starts, (rays - 2 * _dot(rays, normals)[..., None] * normals)[coarse])
    reflection = _smooth(tracer.colour(*mirrored) * (0.6 + 2 * glows[mirrored[0]])[..., None])
    shine = (gloss[parts] * (1.3 + _dot(rays, normals)))[..., None]
    image += shine * (reflection - image)

    image *= rng.uniform(0.3, 0.65) / image.mean() * rng.normal(1, 0.04, 3).astype(np.float32)
    image = cv2.GaussianBlur(image.clip(0, 1) ** rng.uniform(0.75, 1.2), (0, 0), rng.uniform(0.4, 0.8))
    _, jpeg = cv2.imencode(
        ".jpg", (255 * image).astype(np.uint8), (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96)))
    )
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR), is_floor[parts]


class _Tracer:
    def __init__(self, room: Room) -> None:
        self._scene = open3d.t.geometry.RaycastingScene(1)
        for part in room.parts:
            self._scene.add_triangles(part.vertices, part.triangles)
        materials = {id(part.material): part.material for part in room.parts}
        self._textures = np.array([material.texture for material in materials.values()], np.float32).reshape(-1, 3)
        self._slots = np.array([list(materials).index(id(part.material)) for part in room.parts])
        self._pitch = np.array([SIDE / part.material.metres for part in room.parts], np.float32)

    def _cast(self, origins: np.ndarray, directions: np.ndarray) -> dict:
        return self._scene.cast_rays(np.concatenate(np.broadcast_arrays(origins, directions), -1, dtype=np.float32), 1)

    def distance(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return self._cast(origins, directions)["t_hit"].numpy()

    def hit(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The part, point and normal that each ray meets."""
        found = self._cast(origins, directions)
        parts = np.minimum(found["geometry_ids"].numpy(), len(self._slots) - 1)
        normals = found["primitive_normals"].numpy()
        points = origins + directions * np.minimum(found["t_hit"].numpy(), 60)[..., None]
        return parts, points, normals * -np.sign(_dot(normals, directions))[..., None]

    def colour(self, parts: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        (x, y, z), pitch = np.moveaxis(points, -1, 0), self._pitch[parts]
        across = (np.where(abs(normals[..., 0]) > 0.7, y, x) * pitch + 64 * SIDE).astype(int) % SIDE
        down = (np.where(abs(normals[..., 2]) > 0.7, y, z) * pitch + 64 * SIDE).astype(int) % SIDE
        return self._textures.take((self._slots[parts] * SIDE + down) * SIDE + across, axis=0)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", first, second)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-12)[..., None]


def _smooth(coarse: np.ndarray) -> np.ndarray:
    return cv2.resize(cv2.GaussianBlur(coarse, (0, 0), 1.2), (WIDTH, HEIGHT))
