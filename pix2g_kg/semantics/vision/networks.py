"""Wraps each family of `transformers` models so that it takes an RGB image and gives the same few outputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from torch.nn.functional import normalize
from transformers.models.auto import modeling_auto as families

from pix2g_kg.schema.errors import InputError
from pix2g_kg.semantics.vision.models import Card, Job

DETECTOR_SIZE = (928, 704)
"""Three quarters of the pixels that DETR is usually fed. With fewer it starts to lose cups across a room."""
OPEN_DETECTOR_HEIGHT = 0.75
"""Share of OWL-ViT's square input that is used, as a camera's image is not square. It saves a third of the time."""
BACKBONE_SIZE = (448, 336)
"""32 x 24 of DINOv2's patches."""

Outputs = dict[str, torch.Tensor]


class Network(torch.nn.Module):
    def __init__(self, model: Any, processor: Any, read: Callable[[torch.Tensor], Outputs]) -> None:
        super().__init__()
        self.model, self.read = model, read
        config = getattr(processor, "data_config", None)  # timm keeps its own
        mean, std = (config["mean"], config["std"]) if config else (processor.image_mean, processor.image_std)
        if not (config or processor.do_normalize):
            mean, std = 0.0, 1.0
        self.mean, self.std = (255 * torch.tensor(value).reshape(-1, 1, 1) for value in (mean, std))

    def forward(self, colour: torch.Tensor) -> Outputs:
        return self.read((colour.permute(2, 0, 1).float()[None] - self.mean) / self.std)


class TextNetwork(torch.nn.Module):
    """The text side of an image-text model, for one sentence that is padded to the model's length."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model.base_model

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return normalize(self.model.get_text_features(input_ids=tokens).pooler_output)[0]


def load_tokenizer(name: str, config: Any) -> Tokenizer:
    # SigLIP's own class would need sentencepiece, though the model also comes with a tokenizer.json.
    family = transformers.TokenizersBackend if config.model_type == "siglip" else transformers.AutoTokenizer
    loaded = family.from_pretrained(name, trust_remote_code=False)
    tokenizer, length = loaded.backend_tokenizer, config.text_config.max_position_embeddings
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(pad_id=loaded.pad_token_id, pad_token=loaded.pad_token, length=length)
    return tokenizer


def load_network(job: Job, name: str) -> tuple[Network, Card]:
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    loader = {"objects": _detector, "images": _classifier, "floors": _segmenter}[job]
    model, read, card = loader(name, config, _input_size(processor))
    return Network(model, processor, read).eval(), card


def _input_size(processor: Any) -> tuple[int, int] | None:
    """Width and height, where the processor asks for one shape."""
    if config := getattr(processor, "data_config", None):
        return config["input_size"][2], config["input_size"][1]
    size = processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size
    return (size["width"], size["height"]) if size.get("height") else None


def _labels(config: Any) -> list[str]:
    names = {int(index): label for index, label in config.id2label.items()}
    return [names.get(index, "N/A") for index in range(max(names) + 1)]


def _load(family: Any, name: str) -> Any:
    # The default attention is exported with a guard against NaN, which takes a tenth of DETR's time.
    options = {"dtype": torch.float32, "attn_implementation": "eager", "trust_remote_code": False}
    model, report = family.from_pretrained(name, **options, output_loading_info=True)
    if report["missing_keys"]:  # They would be filled with random numbers.
        raise InputError(f"it has no trained weights for {min(report['missing_keys'])}. Name a model made for the job.")
    return model.eval()


def _detector(name: str, config: Any, size: tuple[int, int] | None) -> tuple[Any, Callable, Card]:
    if config.model_type in ("owlvit", "owlv2"):
        return _open_detector(name, config)
    if any(kind.endswith("Segmentation") for kind in config.architectures or ()):
        model = _load(getattr(transformers, config.architectures[0]), name)
    elif config.model_type in families.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        model = _load(transformers.AutoModelForObjectDetection, name)
    else:
        raise InputError(f"a {config.model_type} model is no object detector. Try facebook/detr-resnet-50.")
    labels = _labels(config)

    def read(pixels: torch.Tensor) -> Outputs:
        found = model(pixel_values=pixels)
        logits = found.get("class_queries_logits", found.get("logits"))[0]
        # One logit more than there are classes stands for "no object"; without it, each class is its own yes or no.
        outputs = {"scores": logits.softmax(-1)[:, :-1] if logits.shape[-1] > len(labels) else logits.sigmoid()}
        for ours, theirs in (("boxes", "pred_boxes"), ("masks", "pred_masks"), ("masks", "masks_queries_logits")):
            if theirs in found:
                outputs[ours] = found[theirs][0]
        if len(outputs) == 1:
            raise InputError("it gives neither boxes nor instance masks. Try facebook/detr-resnet-50.")
        return outputs

    return model, read, Card(labels=labels, size=size or DETECTOR_SIZE, step=0 if size else 32)


def _open_detector(name: str, config: Any) -> tuple[Any, Callable, Card]:
    model = _load(transformers.AutoModelForZeroShotObjectDetection, name)

    def read(pixels: torch.Tensor) -> Outputs:
        feature_map = model.image_embedder(pixels, interpolate_pos_encoding=True)[0]
        features, head = feature_map.flatten(1, 2), model.class_head
        return {
            "embeddings": normalize(head.dense0(features)[0]),
            "shifts": head.logit_shift(features)[0],
            "scales": head.elu(head.logit_scale(features)[0]) + 1,
            "boxes": model.box_predictor(features, feature_map, interpolate_pos_encoding=True)[0],
        }

    side, patch = config.vision_config.image_size, config.vision_config.patch_size
    height = round(side * OPEN_DETECTOR_HEIGHT / patch) * patch
    return model, read, Card(labels=[], size=(side, height), takes_words=True)


def _classifier(name: str, config: Any, size: tuple[int, int] | None) -> tuple[Any, Callable, Card]:
    size = size or (224, 224)
    if not hasattr(config, "text_config"):
        model = _load(transformers.AutoModelForImageClassification, name)
        return (
            model,
            lambda pixels: {"scores": model(pixels).logits[0].softmax(-1)},
            Card(labels=_labels(config), size=size),
        )

    model = _load(transformers.AutoModelForZeroShotImageClassification, name)

    def read(pixels: torch.Tensor) -> Outputs:
        return {"embedding": normalize(model.get_image_features(pixel_values=pixels).pooler_output)[0]}

    return model, read, Card(labels=[], size=size, takes_words=True, logit_scale=float(model.logit_scale.exp()))


def _segmenter(name: str, config: Any, size: tuple[int, int] | None) -> tuple[Any, Callable, Card]:
    if config.model_type == "dinov2":
        model = _load(transformers.AutoModel, name)

        def features(pixels: torch.Tensor) -> Outputs:
            tokens = model(pixels).last_hidden_state[0]
            rows, columns = (side // config.patch_size for side in pixels.shape[2:])
            return {"features": tokens[1:].reshape(rows, columns, -1)}

        return model, features, Card(labels=[], size=BACKBONE_SIZE, step=config.patch_size)

    if config.model_type in families.MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING_NAMES:
        model = _load(transformers.AutoModelForSemanticSegmentation, name)
    elif config.model_type in ("maskformer", "mask2former"):
        model = _load(transformers.AutoModelForUniversalSegmentation, name)
    else:
        raise InputError(f"a {config.model_type} model is no semantic segmenter. Try facebook/dinov2-small.")

    def read(pixels: torch.Tensor) -> Outputs:
        found = model(pixel_values=pixels)
        if "logits" in found:
            return {"scores": found.logits[0].softmax(0)}
        classes, masks = found.class_queries_logits[0].softmax(-1)[:, :-1], found.masks_queries_logits[0].sigmoid()
        scores = torch.einsum("qc,qhw->chw", classes, masks)
        return {"scores": scores / scores.sum(0).clamp(min=1e-6)}

    return model, read, Card(labels=_labels(config), size=size or (512, 512))
