"""Conversion from cold, on tiny untrained members of each family: they must give what `transformers` gives."""

import subprocess
import sys

import numpy as np
import pytest
import skimage.data
import torch
import transformers as hf
from PIL import Image

from pix2g_kg.schema.errors import InputError, MissingExtraError
from pix2g_kg.semantics.vision import conversion, models
from pix2g_kg.semantics.vision.__main__ import main as prepare
from pix2g_kg.semantics.vision.detector import Detector
from pix2g_kg.semantics.vision.floors.neural import NeuralFloor
from pix2g_kg.semantics.vision.places import PlaceClassifier
from pix2g_kg.semantics.vision.words import Words

PHOTO = np.array(Image.fromarray(skimage.data.coffee()).resize((96, 96)))
SQUARE = {"height": 96, "width": 96}
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
STAGES = {"embedding_size": 8, "hidden_sizes": [8] * 4, "depths": [1] * 4, "layer_type": "basic"}
SEGFORMER = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 8}
DECODER = {"d_model": 64, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PIX2G_MODELS", str(tmp_path / "cache"))
    torch.manual_seed(0)


@pytest.fixture
def quickly(monkeypatch):
    """Converts in this process, which has torch loaded already."""

    def convert(job, name, folder):
        folder.parent.mkdir(exist_ok=True)
        with torch.no_grad():
            conversion.convert(job, name, folder)

    monkeypatch.setattr(models, "_convert", convert)


def saved(folder, model, processor):
    model.eval().save_pretrained(folder / "model")
    processor.save_pretrained(folder / "model")
    return str(folder / "model")


def places(name):
    return PlaceClassifier(models.Model("images", name))


def named(*labels):
    return {"id2label": dict(enumerate(labels))}


def test_a_local_detector_keeps_its_own_class_order_and_then_needs_neither_torch_nor_network(tmp_path):
    config = hf.YolosConfig(**TINY, image_size=[96, 96], num_detection_tokens=3, **named("pallet", "forklift", "chair"))
    model = hf.YolosForObjectDetection(config)
    model.class_labels_classifier.layers[-1].bias.data[1] = 5
    name = saved(tmp_path, model, hf.YolosImageProcessor(size=SQUARE))
    assert [found.label for found in Detector(name)(PHOTO)] == ["forklift"] * 3

    script = (
        "import sys, numpy; sys.modules.update(torch=None, transformers=None, huggingface_hub=None);"
        "from pix2g_kg.semantics.vision.detector import Detector;"
        "print(len(Detector(sys.argv[1])(numpy.zeros((30, 40, 3), 'uint8'))))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, name], text=True) == "3\n"


def test_models_prepared_on_one_computer_serve_another_that_has_only_the_core(tmp_path, quickly, monkeypatch):
    networks = {
        "detector": hf.YolosForObjectDetection(hf.YolosConfig(**TINY, image_size=[96, 96], num_detection_tokens=3)),
        "place_model": hf.ViTForImageClassification(
            hf.ViTConfig(**TINY, image_size=96, **named("/o/office", "/k/kitchen"))
        ),
        "floor_model": hf.SegformerForSemanticSegmentation(hf.SegformerConfig(**SEGFORMER, **named("wall", "floor"))),
    }
    names = {key: saved(tmp_path / key, net, hf.ViTImageProcessor(size=SQUARE)) for key, net in networks.items()}
    (settings := tmp_path / "site.toml").write_text(
        "".join(f"{key} = '{name}'\n" for key, name in names.items()) + "open_detector = ''\nphrase_model = ''"
    )
    prepare(str(settings))
    monkeypatch.setenv("PIX2G_MODELS", str((tmp_path / "cache").rename(tmp_path / "robot")))
    script = f"""
import sys, pathlib, numpy
sys.modules.update(dict.fromkeys({(*models.CONVERTERS, "huggingface_hub")}))
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.settings import load_settings
from pix2g_kg.semantics.vision.perceiver import Perceiver
colour, lens = numpy.zeros((30, 40, 3), "uint8"), numpy.array([[30, 0, 20], [0, 30, 15], [0, 0, 1.0]])
perceive = Perceiver(load_settings(pathlib.Path(sys.argv[1])))
frame = perceive(Frame(colour=colour, intrinsics=lens, size=(40, 30), map_from_camera=numpy.eye(4)))
print(frame.detections is not None, "office" in frame.place, frame.ground is not None)
"""
    assert subprocess.check_output([sys.executable, "-c", script, settings], text=True) == "True True True\n"


def test_rt_detr_scores_each_class_on_its_own(tmp_path, quickly):
    backbone = hf.RTDetrResNetConfig(**STAGES, out_indices=[2, 3, 4])
    widths = {"encoder_in_channels": [8] * 3, "encoder_hidden_dim": 16, "decoder_in_channels": [16] * 3}
    config = hf.RTDetrConfig(backbone_config=backbone, **widths, **DECODER, num_queries=4, **named("cone", "door"))
    model = hf.RTDetrForObjectDetection(config)
    model.model.decoder.class_embed[-1].bias.data[:] = torch.tensor([3.0, 6.0])
    found = Detector(saved(tmp_path, model, hf.RTDetrImageProcessor(size=SQUARE)))(PHOTO)
    expected = model(torch.from_numpy(PHOTO).permute(2, 0, 1)[None] / 255).logits[0, :, 1].sigmoid()
    assert {each.label for each in found} == {"door"}
    assert [each.score for each in found] == pytest.approx(sorted(expected.tolist(), reverse=True), abs=0.01)


def test_a_model_with_masks_gives_masks_that_cover_their_boxes(tmp_path, quickly):
    backbone = hf.ResNetConfig(**STAGES, out_indices=[1, 2, 3, 4])
    config = hf.DetrConfig(backbone_config=backbone, **DECODER | {"d_model": 128}, num_queries=2, **named("sofa"))
    model = hf.DetrForSegmentation(config)
    model.detr.class_labels_classifier.bias.data[0] = 5
    model.mask_head.output_conv.bias.data[:] = 0.5
    found = Detector(saved(tmp_path, model, hf.DetrImageProcessor(size=SQUARE)))(PHOTO)
    assert len(found) == 2
    for each in found:
        left, top, right, bottom = each.box
        assert each.mask.shape == (bottom - top, right - left)
        assert each.mask.any()


def test_a_segmenters_floor_classes_are_found_by_name(tmp_path, quickly):
    labels = named("wall", "floor lamp", "floor, flooring", "rug")
    model = hf.SegformerForSemanticSegmentation(hf.SegformerConfig(**SEGFORMER, **labels))
    model.decode_head.classifier.bias.data[:] = torch.tensor([0.1, 0.2, 0.3, 0.4]).log()
    floor = NeuralFloor(saved(tmp_path, model, hf.SegformerImageProcessor(size=SQUARE)))(PHOTO)
    assert floor.shape == (96, 96)
    assert floor == pytest.approx(0.7, abs=0.03)


def test_places365_classes_are_gathered_into_our_kinds_of_place(tmp_path, quickly):
    labels = named("/c/conference_room", "/p/parking_garage/indoor", "/p/parking_lot", "/a/aquarium")
    model = hf.ViTForImageClassification(hf.ViTConfig(**TINY, image_size=96, **labels))
    model.classifier.bias.data[:] = torch.tensor([0.5, 0.3, 0.15, 0.05]).log()
    place = places(saved(tmp_path, model, hf.ViTImageProcessor(size=SQUARE)))(PHOTO)
    assert sorted(place, key=place.get, reverse=True)[:3] == ["meeting room", "garage", "outdoors"]
    assert sum(place.values()) == pytest.approx(1)


def letter_tokenizer():
    letters = [*"abcdefghijklmnopqrstuvwxyz."]
    words = ["<|startoftext|>", *letters, *(f"{letter}</w>" for letter in letters), "<|endoftext|>"]
    tokenizer = hf.CLIPTokenizer(vocab={word: index for index, word in enumerate(words)}, merges=[])
    return tokenizer, TINY | {"vocab_size": len(words), "bos_token_id": 0, "eos_token_id": len(words) - 1}


def test_both_sides_of_clip_give_what_transformers_gives(tmp_path, quickly):
    tokenizer, text = letter_tokenizer()
    model = hf.CLIPModel(hf.CLIPConfig(text_config=text, vision_config=TINY | {"image_size": 96}, projection_dim=8))
    processor = hf.CLIPProcessor(hf.CLIPImageProcessor(size={"shortest_edge": 96}, crop_size=SQUARE), tokenizer)
    ours, texts = models.Model("images", saved(tmp_path, model, processor)), ["a cup", "some kitchen. " * 30]
    logits = [ours.card.logit_scale * Words(ours.folder).embed(each) @ ours(PHOTO)["embedding"] for each in texts]
    inputs = processor(text=texts, images=PHOTO, padding=True, truncation=True, max_length=77, return_tensors="pt")
    assert logits == pytest.approx(model(**inputs).logits_per_image[0].tolist(), abs=0.5)


def test_an_imagenet_classifier_is_refused_as_a_place_model(tmp_path, quickly):
    model = hf.ViTForImageClassification(hf.ViTConfig(**TINY, image_size=96, **named("bathtub", "suspension bridge")))
    with pytest.raises(InputError, match=r"is a kind of room\. Name a SigLIP"):
        places(saved(tmp_path, model, hf.ViTImageProcessor(size=SQUARE)))


def test_a_model_made_for_another_job_is_refused(tmp_path, quickly):
    name = saved(tmp_path, hf.ViTModel(hf.ViTConfig(**TINY, image_size=96)), hf.ViTImageProcessor(size=SQUARE))
    with pytest.raises(InputError, match="no object detector"):
        Detector(name)
    with pytest.raises(InputError, match="no trained weights"):
        places(name)


def test_a_folder_that_holds_no_model_is_named_and_leaves_nothing_in_the_cache(tmp_path):
    with pytest.raises(InputError, match=rf"Cannot use '{tmp_path}' to find objects.*save_pretrained"):
        Detector(str(tmp_path))
    assert not any(path.is_dir() for path in models.cache_folder().iterdir())


def test_without_the_extra_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[vision\]"'):
        Detector("facebook/detr-resnet-50")
