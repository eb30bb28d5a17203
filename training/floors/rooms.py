"""A random furnished room as meshes, and where a camera might stand in it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import open3d

from pix2g_kg.schema.transforms import moved, planar_pose
from training.floors.materials import Material, Materials

Triple = tuple[float, float, float]


def _unit(mesh: open3d.geometry.TriangleMesh) -> tuple[np.ndarray, np.ndarray]:
    vertices = np.asarray(mesh.vertices)
    return (vertices - vertices.min(0)) / np.ptp(vertices, axis=0) - (0.5, 0.5, 0), np.array(mesh.triangles, np.uint32)


def _shapes() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    meshes = open3d.geometry.TriangleMesh
    cushion = meshes.create_sphere(resolution=16)
    round_ = np.asarray(cushion.vertices).round(6)
    cushion.vertices = open3d.utility.Vector3dVector(np.sign(round_) * abs(round_) ** 0.3)
    shapes = {"box": meshes.create_box(), "drum": meshes.create_cylinder(), "ball": meshes.create_sphere(resolution=12)}
    return {name: _unit(mesh) for name, mesh in (shapes | {"cushion": cushion}).items()}


SHAPES = _shapes()
FLOORINGS = ("planks", "planks", "tiles", "tiles", "fabric", "stone")


@dataclass(frozen=True)
class Part:
    vertices: np.ndarray
    triangles: np.ndarray
    material: Material
    is_floor: bool


class Room:
    def __init__(self, rng: np.random.Generator, outdoors: bool = False) -> None:
        self._rng, self._size, self._of = rng, rng.uniform, Materials(rng)
        self.parts: list[Part] = []
        self.tops: list[np.ndarray] = []
        """Middles of tables, beds, seats and counters, for close-ups."""
        self._taken: list[tuple[np.ndarray, float]] = []
        self._at = np.eye(4)
        self._trinkets = [self._of.any("paint", "paint", "plaster", "pattern", "wood") for _ in range(8)]
        if outdoors:
            self._lay_out_land()
            return
        self.extent = np.array([self._size(2.4, 7), self._size(3.5, 9), self._size(2.4, 3.2)])
        self._add(self._of.any(*FLOORINGS), (*self.extent[:2], 0.1), (0, 0, -0.1), is_floor=True)
        self._add(
            self._of.any("plaster", "plaster", "plaster", "planks", "tiles"),
            (*self.extent[:2], 0.1),
            (0, 0, self.extent[2]),
        )
        if rng.random() < 0.3:
            self._add(self._of.any("pattern", "fabric"), (*self.extent[:2] * self._size(0.3, 0.6), 0.01), is_floor=True)
        wall, trim = (
            self._of.any(*["plaster"] * 5, "paint", "tiles", "bricks", "planks", "pattern"),
            self._of.any("plaster", "wood"),
        )
        for side in range(4):
            self._line_wall(side, wall, trim)
        for _ in range(rng.integers(0, 5)):
            self._at = planar_pose(*self._size(-0.35, 0.35, 2) * self.extent[:2], rng.integers(4) * np.pi / 2)
            self._furnish(rng.choice([self._table, self._table, self._chair, self._sofa, self._bed, self._heap]), 0)

    def _lay_out_land(self) -> None:
        """Ground under the sky, with roads, trees and buildings. None of it is floor."""
        self.extent = np.array([12.0, 12, 14])
        self._add(self._of.earth(), (60, 60, 0.1), (0, 0, -0.1))
        self._add(self._of.sky(), (50, 50, 40), (0, 0, -20), "ball")
        self._at = planar_pose(0, 0, self._size(0, np.pi))
        for x in self._size(-6, 6, self._rng.integers(0, 4)):
            self._add(self._of.earth(), (self._size(1, 4), 60, self._size(0.01, 0.04)), (x, 0, 0))
            for side in (-0.4, 0.4):
                self._add(self._trinkets[0], (0.06, 60, 0.07), (x + side, 0, 0))
        for _ in range(22):
            self._at = planar_pose(0, 0, self._size(0, 2 * np.pi)) @ planar_pose(self._size(9, 20), 0, self._size(0, 3))
            if self._rng.random() < 0.4:
                self._add(self._of.any("bricks", "tiles", "pattern"), self._size(1, 4, 3))
                continue
            leaves = self._of.earth(green=True)
            self._add(self._trinkets[1], (0.15, 0.15, 2), shape="drum")
            for at in self._size((-1, -1, 0.5), (1, 1, 3), (20, 3)):
                self._add(leaves, self._size(0.3, 1.2, 3), at, "ball")

    def _line_wall(self, side: int, wall: Material, trim: Material) -> None:
        length, reach = self.extent[side % 2], self.extent[1 - side % 2] / 2
        self._at = foot = planar_pose(0, 0, side * np.pi / 2) @ planar_pose(0, -reach, 0)
        self._add(wall, (length, 0.1, self.extent[2]), (0, -0.05, 0))
        self._add(trim, (length, 0.03, self._size(0.01, 0.14)))
        for along in np.arange(-length / 2 + 0.6, length / 2 - 0.4, 1.3):
            self._at, kind = foot @ planar_pose(along, 0, 0), self._rng.random()
            if kind < 0.15:
                self._add(trim, (1.0, 0.05, 2.1))
                self._add(self._of.any("wood", "paint"), (0.85, 0.07, 2.02))
                self._add(self._trinkets[0], (0.06, 0.2, 0.06), (0.35, 0, 1), "ball")
                continue
            if kind < 0.55:
                width, height = self._size(0.4, 1.2, 2)
                self._add(trim, (width + 0.1, 0.04, height + 0.1), (0, 0, 1.05))
                self._add(self._of.any("daylight", "pattern"), (width, 0.05, height), (0, 0, 1.1))
            if self._rng.random() < 0.55:
                pieces = [
                    self._cabinet,
                    self._cabinet,
                    self._shelf,
                    self._sofa,
                    self._bed,
                    self._table,
                    self._chair,
                    self._heap,
                ]
                self._furnish(self._rng.choice(pieces), 1)

    def _furnish(self, piece: object, against_wall: int) -> None:
        depth = {self._bed: 2.0, self._sofa: 0.9, self._table: self._size(0.6, 1.2)}.get(piece, 0.55)
        self._at = self._at @ planar_pose(0, against_wall * depth / 2, 0)
        if all(np.linalg.norm(self._at[:2, 3] - spot) > (depth + other) / 2 for spot, other in self._taken):
            self._taken.append((self._at[:2, 3], depth))
            self.tops.append(moved(self._at, np.array([0, 0, piece(depth)])))

    def _add(
        self, material: Material, size: Triple, at: Triple = (0, 0, 0), shape: str = "box", is_floor: bool = False
    ) -> None:
        """`at` is the middle of its underside."""
        vertices, triangles = SHAPES[shape]
        self.parts.append(Part(moved(self._at, vertices * size + at).astype(np.float32), triangles, material, is_floor))

    def _legs(self, material: Material, width: float, depth: float, height: float) -> None:
        thickness = self._size(0.025, 0.07)
        for x, y in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
            self._add(material, (thickness, thickness, height), (x * width * 0.44, y * depth * 0.44, 0))

    def _clutter(self, width: float, depth: float, height: float) -> float:
        for _ in range(self._rng.integers(0, 9)):
            (x, y), across = self._size(-0.4, 0.4, 2) * (width, depth), self._size(0.06, 0.28)
            size = across, across, self._rng.choice([0.02, self._size(0.05, 0.3)])
            self._add(self._rng.choice(self._trinkets), size, (x, y, height), self._rng.choice(list(SHAPES)))
        return height

    def _table(self, depth: float) -> float:
        top, width, height = (
            self._of.any("wood", "wood", "planks", "paint", "stone", "pattern"),
            self._size(0.8, 1.8),
            self._rng.choice([0.42, 0.72, 0.72]),
        )
        self._add(top, (width, depth, 0.04), (0, 0, height), self._rng.choice(["box", "box", "drum"]))
        self._legs(top, width * 0.85, depth * 0.85, height)
        middle = self._at
        for side in range(self._rng.integers(0, 3)):
            self._at = (
                middle @ planar_pose(0, 0, side * np.pi) @ planar_pose(0, -depth / 2 - 0.1, self._size(-0.4, 0.4))
            )
            self._chair(0.45)
        self._at = middle
        return self._clutter(width, depth, height + 0.04)

    def _chair(self, depth: float) -> float:
        frame, cover = self._of.any("wood", "paint"), self._of.fabric()
        self._legs(frame, 0.45, depth, 0.42)
        self._add(cover, (0.47, depth, 0.07), (0, 0, 0.41), "cushion")
        self._add(self._rng.choice([frame, cover]), (0.45, 0.05, 0.3), (0, -depth * 0.44, 0.62), "cushion")
        for x in (-0.19, 0.19):
            self._add(frame, (0.03, 0.03, 0.4), (x, -depth * 0.44, 0.42))
        return 0.48

    def _sofa(self, depth: float) -> float:
        cover, seats = self._of.any("fabric", "fabric", "pattern"), self._rng.integers(1, 4)
        self._add(cover, (0.6 * seats, depth, 0.26), (0, 0, 0.05))
        for x in (np.arange(seats) - (seats - 1) / 2) * 0.6:
            self._add(cover, (0.6, depth, 0.17), (x, 0.02, 0.3), "cushion")
            self._add(cover, (0.62, 0.28, 0.55), (x, 0.14 - depth / 2, 0.36), "cushion")
        for side in (-1, 1):
            self._add(cover, (0.22, depth, 0.6), (side * (0.3 * seats + 0.1), 0, 0.04), "cushion")
        return 0.47

    def _bed(self, depth: float) -> float:
        frame, width, height = self._of.wood(), self._size(1, 1.8), self._size(0.45, 0.7)
        self._add(frame, (width, 0.06, self._size(0.8, 1.4)), (0, 0.03 - depth / 2, 0))
        self._legs(frame, width, depth, 0.3)
        self._add(
            self._of.any("fabric", "pattern", "plaster"), (width + 0.1, depth, height - 0.12), (0, 0, 0.12), "cushion"
        )
        for x in (-width / 4, width / 4):
            self._add(
                self._rng.choice(self._trinkets), (width * 0.45, 0.4, 0.2), (x, 0.3 - depth / 2, height - 0.04), "ball"
            )
        return height

    def _cabinet(self, depth: float) -> float:
        body, height = self._of.any("wood", "plaster", "paint"), self._rng.choice([0.6, 0.88, 0.88, 1.9])
        self._add(body, (1.28, depth, height))
        self._add(self._of.any("stone", "wood", "tiles", "plaster"), (1.3, depth + 0.05, 0.04), (0, 0, height))
        rows = self._rng.integers(1, 4)
        for x in (-0.32, 0.32):
            for z in 0.08 + np.arange(rows) * (tall := (height - 0.08) / rows):
                self._add(body, (0.6, 0.04, tall - 0.03), (x, depth / 2, z))
                self._add(self._trinkets[0], (0.12, 0.1, 0.02), (x, depth / 2, z + tall * 0.7))
        return self._clutter(1.2, depth, height + 0.04)

    def _shelf(self, depth: float) -> float:
        board = self._of.any("wood", "plaster")
        self._legs(board, 1.1, depth, 1.7)
        for height in np.arange(0.08, 1.8, 0.4):
            self._add(board, (1.1, depth, 0.03), (0, 0, height))
            self._clutter(1.1, depth, height + 0.03)
        return 1.0

    def _heap(self, depth: float) -> float:
        """Stands for plants, toys, bags and whatever else has no flat sides."""
        skin = self._of.any("fabric", "pattern", "paint")
        self._add(self._of.paint(), (0.35, 0.35, 0.4), shape="drum")
        for _ in range(25):
            at = *self._size(-0.5, 0.5, 2) * depth, self._size(0.3, 0.9)
            self._add(self._rng.choice([skin, skin, *self._trinkets[:2]]), self._size(0.03, 0.3, 3), at, "ball")
        return 0.7

    def viewpoint(self) -> tuple[np.ndarray, np.ndarray]:
        """Where a camera stands and what it looks at: a third of the time close to some furniture."""
        inside = self.extent[:2] / 2 - 0.3
        if self.tops and self._rng.random() < 0.35:
            top = self.tops[self._rng.integers(len(self.tops))]
            away = self._rng.normal(size=2) - top[:2]
            spot = np.clip(top[:2] + away / np.linalg.norm(away) * self._size(0.3, 0.9), -inside, inside)
            return np.array([*spot, top[2] + self._size(0.2, 0.7)]), top
        spots = self._size(-1, 1, (8, 2)) * inside
        spot = max(
            spots, key=lambda xy: min((np.linalg.norm(xy - at) - size / 2 for at, size in self._taken), default=0)
        )
        target = -np.sign(spot) * self._size(0, 1, 2) * inside
        return np.array([*spot, self._size(0.5, 1.7)]), np.array([*target, self._size(0, 1.3)])
