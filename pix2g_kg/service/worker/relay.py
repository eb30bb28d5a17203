"""Runs perception on a source, and hands what the mapper needs to a `Sender`."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Literal

from pix2g_kg.ingest.placing import placed
from pix2g_kg.ingest.sources import Source
from pix2g_kg.mapping.pacing import Pacer
from pix2g_kg.mapping.perception import CameraThread, Perception, needs_perceiving
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Finished, Frame, Observation
from pix2g_kg.schema.validation import check
from pix2g_kg.semantics.colours import without_image
from pix2g_kg.service.worker.sender import Sender

log = logging.getLogger(__name__)

Images = Literal["detect", "send", "ignore"]
"""What becomes of colour images that come without detections."""
_EVERYTHING = 2**62


def relay(
    source: Source, sender: Sender, images: Images = "detect", report: Callable[[int], None] = lambda seq: None
) -> None:
    """Returns when a live source is closed, or when the mapper has acknowledged the whole of a file."""
    if source.kind == "live":
        _relay_live(source, sender, images, report)
    else:
        _relay_file(source, sender, images, report)
        sender.drain()


def _relay_file(source: Source, sender: Sender, images: Images, report: Callable[[int], None]) -> None:
    """Skips nothing that the mapper would use, and picks the same observations whether or not it is resuming."""
    stream = source.fingerprint
    if (done := sender.link.acknowledged(stream)) is None:
        done = sender.spool.last_seqs().get(stream, 0)
    else:
        # The file is the better copy: the spool lacks what an earlier site at this address acknowledged.
        sender.spool.release({stream: _EVERYTHING})
    pacer, perception, levelled, seq = Pacer(), Perception(source.settings), source.map_from_input, 0
    for observation in source.observations():
        report(seq := observation.seq)
        picked = pacer.keeps(_outgoing(observation, images))
        if seq <= done:
            if images == "detect":
                perception.skip(observation)
            continue
        seen = perception.look(observation) if images == "detect" else observation
        if picked or seen is not observation:
            check(seen := _outgoing(seen if levelled is None else placed(seen, levelled), images))
            sender.forward(seen, wait=True)
    if seq + 1 > done:
        sender.forward(Finished(robot=source.robot, stream=stream, seq=seq + 1, recorded=True), wait=True)


def _relay_live(source: Source, sender: Sender, images: Images, report: Callable[[int], None]) -> None:
    """The detector works beside the stream, on the newest image, so that it never holds up LiDAR."""
    faults: set[str] = set()

    def note(error: Exception) -> None:
        if str(error) not in faults:
            faults.add(str(error))
            log.warning("%s", error)

    sender.link.start()
    camera = CameraThread(source.settings, sender.send, note)
    try:
        for observation in source.observations():
            report(observation.seq)
            if images == "detect" and isinstance(observation, Frame) and needs_perceiving(observation):
                camera.offer(observation)
            try:
                sender.send(_outgoing(observation, images))
            except InputError as error:  # One bad message must not end a mission.
                if error is sender.link.failure:
                    raise
                note(error)
    finally:
        camera.close()


def _outgoing(observation: Observation, images: Images) -> Observation:
    return without_image(observation) if isinstance(observation, Frame) and images != "send" else observation
