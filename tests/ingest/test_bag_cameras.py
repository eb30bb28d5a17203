import io
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL
from pix2g_kg.ingest.ros.messages import Topic
from pix2g_kg.ingest.ros.pictures import detections_of
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Detection, Frame
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.schema.validation import check
from pix2g_kg.simulation import recording as ros
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from tests.ingest.inputs import INTRINSICS, SIZE, START, bag, driving, mounted, pose_at, read, sweeps

WHEN = START + 0.5
RED = np.full((24, 32, 3), (200, 10, 30), np.uint8)
MOSAIC = np.tile(np.array([[200, 10], [10, 30]], np.uint8), (12, 16))
CHAIR = Detection(label="chair", score=0.75, box=(2, 4, 12, 20))
INFO = ("/camera/color/camera_info", START, ros.camera_info(START, "camera", INTRINSICS, SIZE))


def frames(folder, *published, mount=LINK_FROM_OPTICAL, info=INFO, **settings):
    path = bag(folder, driving(), sweeps([0.1]), [mounted("camera", mount), info], published)
    found = [each for each in read(path, ros=settings) if isinstance(each, Frame)]
    for frame in found:
        check(frame)
    return found


def raw(encoding, pixels, topic="/camera/color/image_raw", frame="camera"):
    return topic, WHEN, ros.image(WHEN, frame, encoding, pixels)


def compressed(kind, pixels, topic, prefix=b"", codec="png"):
    Image.fromarray(pixels).save(file := io.BytesIO(), codec)
    data = np.frombuffer(prefix + file.getvalue(), np.uint8)
    return topic, WHEN, ros.message("sensor_msgs/CompressedImage", ros.header(WHEN, "camera"), kind, data)


def detected(*detections, delay=0.0):
    return "/detections", WHEN + delay, ros.detection_array(WHEN, "camera", detections)


@pytest.mark.parametrize(
    "image",
    [
        raw("rgb8", RED),
        raw("bgr8", RED[..., ::-1]),
        raw("bgra8", cv2.cvtColor(RED, cv2.COLOR_RGB2BGRA)),
        raw("bayer_rggb8", MOSAIC),
        compressed("bayer_rggb8; png compressed ", MOSAIC, "/camera/color/image_raw/compressed"),
        compressed("bgr8; png compressed bgr8", RED, "/camera/color/image_raw/compressed"),
    ],
)
def test_every_encoding_gives_rgb(tmp_path, image):
    (frame,) = frames(tmp_path, image)
    assert np.array_equal(frame.colour, RED)
    assert frame.detections is None


def depth_image(good, *bad, kind):
    return np.array([*bad, *[good] * (24 * 32 - len(bad))], kind).reshape(24, 32)


@pytest.mark.parametrize(
    "image",
    [
        raw("16UC1", depth_image(2500, 0, 65535, kind="u2"), "/camera/depth"),
        raw("32FC1", depth_image(2.5, np.nan, np.inf, kind="f4"), "/camera/depth"),
        compressed("16UC1; compressedDepth png", depth_image(2500, 0, 0, kind="u2"), "/camera/depth", bytes(12)),
        compressed("png", depth_image(2500, 0, 0, kind="u2"), "/camera/depth/compressed"),
        compressed(
            "32FC1; compressedDepth", depth_image(41, 0, 0, kind="u2"), "/camera/depth", struct.pack("<iff", 0, 100, 1)
        ),
    ],
)
def test_depth_becomes_metres_beside_detections_that_come_late(tmp_path, image):
    (frame,) = frames(tmp_path, image, detected(CHAIR, delay=0.4), raw("rgb8", RED))
    assert np.array_equal(frame.depth, depth_image(2.5, 0, 0, kind="f4"))
    assert (frame.detections, frame.colour, frame.time) == ((CHAIR,), None, WHEN)


def test_the_jpeg_that_image_transport_makes_of_depth_is_passed_over(tmp_path, caplog):
    depth = depth_image(2500, kind="u2")
    cut = compressed("16UC1; jpeg compressed ", depth.astype("u1"), "/camera/depth/compressed", codec="jpeg")
    (frame,) = frames(tmp_path, raw("rgb8", RED), cut, raw("16UC1", depth, "/camera/depth"))
    assert (frame.depth == 2.5).all()
    assert "Leaving out" not in caplog.text
    assert frames(tmp_path, raw("rgb8", RED), cut)[0].depth is None
    assert "Leaving out /camera/depth/compressed (16UC1; jpeg" in caplog.text


def test_a_16_bit_grey_camera_is_not_taken_for_depth(tmp_path):
    for topic, is_depth in (("/cam0/image_raw", False), ("/device_0/Depth_0/image/data", True)):
        (frame,) = frames(tmp_path, detected(CHAIR), raw("mono16", depth_image(2500, kind="u2"), topic))
        assert (frame.depth is not None) == is_depth


def test_binning_and_a_region_of_interest_are_taken_out_of_the_calibration(tmp_path):
    info = ros.camera_info(START, "camera", np.array([[80, 0, 41], [0, 80, 29], [0, 0, 1]]), (100, 60))
    info.binning_x = info.binning_y = 2
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 10, 6, 64, 48
    (frame,) = frames(tmp_path, detected(CHAIR), info=(INFO[0], START, info))
    assert (frame.intrinsics.tolist(), frame.size) == (INTRINSICS.tolist(), SIZE)


@pytest.mark.parametrize("mount", [LINK_FROM_OPTICAL, np.eye(4)], ids=["optical", "link"])
def test_a_link_frame_given_for_the_optical_frame_gives_the_same_view(tmp_path, mount):
    (frame,) = frames(tmp_path, detected(CHAIR), mount=mount)
    assert np.allclose(frame.map_from_camera, pose_at(0.5) @ LINK_FROM_OPTICAL, atol=1e-6)


def test_depth_from_a_second_lens_is_lined_up_with_colour(tmp_path):
    depth = np.full((24, 32), 4, "f4")
    depth[:, 14:18] = 1
    info = ("/camera/depth/camera_info", START, ros.camera_info(START, "depth", INTRINSICS, SIZE))
    beside = mounted("depth", planar_pose(0.25, 0, 0), "camera")
    (frame,) = frames(tmp_path, raw("rgb8", RED), raw("32FC1", depth, "/camera/depth/image", "depth"), info, beside)
    assert np.flatnonzero(frame.depth[12] == 1).mean() == pytest.approx(15.5 + 40 * 0.25, abs=0.7)


def test_boxes_from_a_distorting_lens_are_straightened(tmp_path):
    info = ros.camera_info(START, "camera", INTRINSICS, SIZE)
    info.d = np.array([-0.4, 0, 0, 0, 0])
    bent = 15.5 + 40 * 0.4 * (1 - 0.4 * 0.4**2)
    box = replace(CHAIR, box=(15.5, 10.5, bent, 12.5))
    (frame,) = frames(tmp_path, detected(box), info=(INFO[0], START, info))
    assert frame.detections[0].box[2] == pytest.approx(15.5 + 40 * 0.4, abs=0.05)


def test_numbered_classes_follow_the_detectors_own_list(tmp_path):
    numbered = detected(replace(CHAIR, label="1"))
    classes = [ros.message("vision_msgs/VisionClass", 1, "sofa")]
    listed = ("/labels", START, ros.message("vision_msgs/LabelInfo", ros.header(START, ""), classes, 0.5))
    assert frames(tmp_path, numbered, listed)[0].detections[0].label == "sofa"
    assert frames(tmp_path, numbered, labels=["cup", "desk"])[0].detections[0].label == "desk"
    with pytest.raises(InputError, match=r"ros\.labels"):
        frames(tmp_path, numbered)


def test_the_ros1_layout_of_detections_is_read():
    box = SimpleNamespace(center=SimpleNamespace(x=7, y=12), size_x=10, size_y=16)
    guesses = [SimpleNamespace(id=0, score=0.1), SimpleNamespace(id=62, score=0.75)]
    message = SimpleNamespace(detections=[SimpleNamespace(bbox=box, results=guesses)])
    assert detections_of(message, {62: "chair"}, "/detections") == (CHAIR,)


@pytest.mark.parametrize("count", [1, 3])
def test_detections_in_a_foxy_bag_are_read_without_their_definition(count):
    def put(code, *values):
        data.extend(bytes(-len(data) % struct.calcsize(code)) + struct.pack(f"<{len(values)}{code}", *values))

    def text(value):
        put("I", len(value) + 1)
        data.extend(value + b"\0")

    def header():
        put("I", 1, 2)
        text(b"camera")

    data = bytearray()
    header()
    put("I", count)
    for _ in range(count):
        header()
        put("I", 1)
        text(b"chair")
        put("d", 0.75, *[0] * 43, 7, 12, 0, 10, 16)  # score, pose with covariance, box
        header()  # of an empty source_img
        put("I", 0, 0, 1)
        put("B", 0, 0)
        put("I", 0, 0)
        put("B", 0)  # is_tracking
        text(b"")
    message = Topic("/detections", "vision_msgs/msg/Detection2DArray", "cdr").decode(b"\0\1\0\0" + data)
    assert detections_of(message, {}, "/detections") == (CHAIR,) * count


def test_a_camera_without_calibration_or_mount_is_left_out_with_a_warning(tmp_path, caplog):
    assert len(read(bag(tmp_path, driving(), sweeps([0.1]), [detected(CHAIR)]))) == 1
    assert "no calibrated CameraInfo" in caplog.text
    assert len(read(bag(tmp_path, driving(), sweeps([0.1]), [detected(CHAIR), INFO]))) == 1
    assert "ros.mounts" in caplog.text


@pytest.fixture(scope="module")
def office():
    return make_office(3, storeys=1, rooms_per_storey=4)


def test_a_simulated_mission_comes_back_from_mcap_as_it_went_in(tmp_path, office):
    sent = list(walk(office, 3, duration=3, azimuths=90, drift=0.5, depth=True))
    ros.write_mcap(tmp_path / "a.mcap", sent)
    for before, after in zip(sent, read(tmp_path / "a.mcap"), strict=True):
        assert type(before) is type(after)
        for field in before.__struct_fields__:
            if isinstance(value := getattr(before, field), np.ndarray):
                assert np.allclose(value, getattr(after, field), rtol=0, atol=1e-5)
        assert [d.label for d in getattr(before, "detections", ())] == [
            d.label for d in getattr(after, "detections", ())
        ]


@pytest.mark.parametrize(
    "written",
    [lambda pose: pose @ LINK_FROM_OPTICAL.T, np.linalg.inv, lambda pose: LINK_FROM_OPTICAL.T @ pose],
    ids=["link", "inverted", "y down"],
)
def test_a_depth_cameras_bag_is_put_right_by_its_own_depth(tmp_path, office, written):
    sent = list(walk(office, 3, duration=8, scan_rate=0, frame_rate=3, depth=True))
    ros.write_mcap(tmp_path / "a.mcap", [replace(each, map_from_camera=written(each.map_from_camera)) for each in sent])
    source = open_source(tmp_path / "a.mcap")
    level = np.eye(4) if source.map_from_input is None else source.map_from_input
    found = np.array([level @ frame.map_from_camera for frame in source.observations()])
    true = np.array([frame.map_from_camera for frame in sent])
    assert np.allclose(found[:, 2], true[:, 2], atol=0.06)
    assert np.allclose(np.linalg.inv(found[0]) @ found[-1], np.linalg.inv(true[0]) @ true[-1], atol=1e-4)
