"""Replays a recording with a detector of your own: python own_detector.py drive.mcap http://localhost:8765"""

import sys

import numpy as np
from msgspec.structs import replace

from pix2g_kg import Sender
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.observations import Detection, Frame


def detect(rgb: np.ndarray) -> tuple[Detection, ...]:
    """Put your model here. This one takes whatever is bright red for a fire extinguisher."""
    rows, columns = np.nonzero((rgb[..., 0] > 180) & (rgb[..., 1:].max(axis=2) < 60))
    if not len(rows):
        return ()
    box = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    return (Detection(label="fire extinguisher", score=0.9, box=box),)


with Sender(sys.argv[2], robot="scout") as sender:
    for observation in open_source(sys.argv[1]).observations():
        if isinstance(observation, Frame) and observation.colour is not None:
            # An image that has detections stays on the robot.
            observation = replace(observation, detections=detect(observation.colour))
        sender.send(observation, wait=True)
