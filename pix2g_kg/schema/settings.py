"""The few choices that are the user's. They are saved in the site folder beside the results."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Struct

from pix2g_kg.schema.errors import InputError

MAX_SETTINGS_BYTES = 65_536
MAX_SETTINGS_DOTS = 2000
"""The TOML parser's memory grows with the square of a dotted key's depth."""
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
"""In each length unit."""
MAX_CLASSES, LONGEST_CLASS = 500, 60

_Metres = Annotated[float, msgspec.Meta(ge=0)]


class RosSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """For bags and live robots. What is left empty is found from the data."""

    topics: tuple[str, ...] = ()
    """The sensor topics to map from. Transforms and calibration are read whether listed or not."""
    map_frame: str = ""
    """The fixed frame. By default the root of the tf tree, or its frame `map`."""
    pose_topic: str = ""
    """An Odometry or PoseStamped topic, for a robot whose tf tree does not place it."""
    path_topic: str = ""
    """The Path that the SLAM system publishes again after a loop closure, or "none"."""
    mounts: dict[str, tuple[float, ...]] = {}
    """Pose on the robot of each sensor frame that tf lacks, written as in `Settings.transforms`."""
    camera_frame: Literal["auto", "optical", "link"] = "auto"
    """Whether the frame that images name has z forward (optical) or x forward (link)."""
    labels: tuple[str, ...] = ()
    """Class names in the detector's order, for detections that carry only a number."""
    min_range: _Metres = 0.0
    """Metres. Nearer returns are the robot's own body."""
    max_range: _Metres = 0.0
    """Metres, or 0 for no limit."""


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    segmenter: Literal["learned", "classical"] = "learned"
    units: Literal["auto", "m", "cm", "mm", "ft", "in"] = "auto"
    """Length unit of cloud files, and of the poses in a folder of them."""
    up: Literal["auto", "z", "-z", "y", "-y", "x", "-x"] = "auto"
    """The axis of the input that points roughly up."""
    crop: tuple[float, ...] = ()
    """Only what lies in this box is mapped: least x and y, then greatest x and y, in the input's frame and unit. Six
    numbers limit z as well."""
    crs: str = ""
    """Coordinate reference system of the input, such as EPSG:25832."""
    detector: str = "facebook/detr-resnet-50"
    """Finds objects in colour images. Like the other models, a Hugging Face name or a local folder."""
    open_detector: str = "google/owlvit-base-patch32"
    """Finds, by their names, the classes that `detector` lacks. Empty for none."""
    classes: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_CLASSES)] = ()
    """Further kinds of object to look for, besides those of the vocabulary."""
    place_model: str = "google/siglip-base-patch16-224"
    """Tells the kind of place: a SigLIP, CLIP or Places365 model."""
    phrase_model: str = "google/siglip-base-patch16-224"
    """Embeds photographs of objects, so that phrases find them: a SigLIP or CLIP model. Empty for no photographs."""
    floor_model: str = "facebook/dinov2-small"
    """Finds floor in images that have no depth: this backbone, or a semantic segmenter that has a floor class."""
    intrinsics: tuple[float, float, float, float] | None = None
    """fx, fy, cx and cy of a folder's images (in RGB-D, the depth images), in place of what its files say."""
    depth_scale: Annotated[float, msgspec.Meta(ge=0)] = 0.0
    """Stored depth units in a metre, for an RGB-D folder: 1000 for millimetres. 0 finds it from the data."""
    camera_mount: tuple[float, ...] = ()
    """For a folder of clouds and images: the camera's pose in the LiDAR's frame, written as in `transforms`."""
    transforms: dict[str, tuple[float, ...]] = {}
    """For each robot with a map frame of its own, that frame's pose in the site: x, y, z and yaw in degrees, or
    x, y, z, qx, qy, qz, qw."""
    ros: RosSettings = RosSettings()

    def __post_init__(self) -> None:
        for name in self.classes:
            if "," in name or not (name.isprintable() and name.strip(" _-") and len(name) <= LONGEST_CLASS):
                raise InputError(f"classes lists short names, as in ['forklift', 'oil drum'], and not {name[:80]!r}.")
        low, high = self.crop[: len(self.crop) // 2], self.crop[len(self.crop) // 2 :]
        if len(self.crop) not in (0, 4, 6) or not all(a < b for a, b in zip(low, high, strict=True)):
            raise InputError(f"--crop is XMIN,YMIN,XMAX,YMAX or XMIN,YMIN,ZMIN,XMAX,YMAX,ZMAX, and not {self.crop}.")


Choices = Settings | Mapping[str, Any]
"""What a user asks for: the settings named in a mapping, or those of a `Settings` that are not at their defaults."""


def changed_settings(settings: Struct) -> dict[str, Any]:
    """Those that are not at their defaults. Sites store these, so a new setting changes nothing for them."""
    usual = type(settings)()
    values = {name: value for name, value in msgspec.structs.asdict(settings).items() if value != getattr(usual, name)}
    return {name: changed_settings(value) if isinstance(value, Struct) else value for name, value in values.items()}


def amended(settings: Settings, choices: Choices | None) -> Settings:
    """What was not chosen stays as it is, also inside `ros` and `transforms`."""
    values = changed_settings(settings)
    for name, value in (changed_settings(choices) if isinstance(choices, Settings) else choices or {}).items():
        values[name] = values.get(name, {}) | value if isinstance(value, dict) else value
    return msgspec.convert(msgspec.to_builtins(values, enc_hook=lambda number: number.tolist()), Settings, strict=False)


def saved_settings(values: Mapping[str, Any]) -> Settings:
    """From `changed_settings` of any release. A setting that no longer exists is left out."""
    known = {name: value for name, value in values.items() if name in Settings.__struct_fields__}
    known["ros"] = {
        name: value for name, value in known.get("ros", {}).items() if name in RosSettings.__struct_fields__
    }
    return amended(Settings(), known)


def load_settings(path: Path) -> Settings:
    return amended(Settings(), load_choices(path))


def load_choices(path: Path) -> dict[str, Any]:
    """Reads a TOML file. An unknown key is an error, so that a misspelt one is never ignored."""
    try:
        if path.stat().st_size > MAX_SETTINGS_BYTES:
            raise InputError(f"{path} is too large to be a settings file. Check the path.")
        if (text := path.read_text("utf-8-sig")).count(".") > MAX_SETTINGS_DOTS:
            raise RecursionError
        choices = msgspec.toml.decode(text)
        msgspec.convert(choices, Settings)
        return choices
    except OSError as error:
        raise InputError(f"Cannot read the settings file {path}: {error.strerror}. Check the path.") from error
    except msgspec.ValidationError as error:
        keys = [*_keys(Settings), *(f"ros.{key}" for key in _keys(RosSettings))]
        raise InputError(f"{path}: {error}. The settings are {', '.join(keys)}.") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply to be a settings file. Check the path.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Write each setting as key = value.") from error


def _keys(section: type[Struct]) -> list[str]:
    return [
        f"{field.name} ({'|'.join(get_args(field.type))})" if get_origin(field.type) is Literal else field.name
        for field in msgspec.structs.fields(section)
    ]
