"""How often a sentence about a fixed camera's picture is false. Needs the research data.

bench_truth.py FOLDER [--model DIR] [--sheets DIR] [--only caption|describe]

Sentences are judged by the data's own checker, which has lists of words, and by readings.json,
which has model-labelled verdicts on sentences that were read beside their pictures. One that has
no verdict is counted as unread; --sheets writes contact sheets of those, to be read.
"""

import argparse
import json
import runpy
import textwrap
from itertools import compress, cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps
from support import DATA, LOOK, PROGRAM, ROOT, events, media, scenecap

FIXED, BATCH, EMPTY_KEYFRAMES = DATA / "fixed", 100, 1000
NOBODY = {"people": 0, "animals": [], "vehicles": [], "parcel": 0, "lying": 0, "indoor": 0}
READINGS = json.loads((Path(__file__).parent / "readings.json").read_text())


def with_noise(picture, deviation, random):
    pixels = np.asarray(picture, float)
    pixels += random.normal(0, deviation, pixels.shape)
    return Image.fromarray(pixels.clip(0, 255).astype("uint8"))


COPIES = {
    "plain": lambda picture, random: picture,
    "mirrored": lambda picture, random: ImageOps.mirror(picture),
    "grey, noisy": lambda picture, random: with_noise(picture.convert("L"), 10, random),
}


def varied(picture, random):
    """The same scene, as the camera might show it at another hour or from a little aside."""
    picture.thumbnail((768, 768))
    left, top, right, bottom = random.uniform(0, 0.1, 4) * (picture.size * 2)
    picture = picture.crop((left, top, picture.width - right, picture.height - bottom))
    picture = ImageOps.mirror(picture) if random.random() < 0.5 else picture
    picture = picture.convert("L") if random.random() < 0.3 else picture
    picture = ImageEnhance.Brightness(picture).enhance(random.uniform(0.5, 1.3))
    picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(0, 1)))
    return with_noise(picture, random.uniform(0, 10), random)


def copy(source, path, change, seed=0):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        picture = Image.open(source).convert("RGB")
        change(picture, np.random.default_rng(seed)).save(path, quality=92)
    return path


def empty_scenes(labels, folder):
    """The camera and the picture of each still or stretch of video without people or animals."""
    folder.mkdir(parents=True, exist_ok=True)
    empty = [x for x in labels if not (x["people"] or x["animals"] or "faint_people" in x)]
    scenes = [(x["camera"], FIXED / x["file"]) for x in empty]
    for segment in json.loads((DATA / "camera/segments.json").read_text())["segments"]:
        if "person" in segment["absent"]:
            video, time = DATA / "camera" / segment["file"], (segment["start"] + segment["end"]) / 2
            scenes.append((video.stem, folder / f"{video.stem}-{time:g}.png"))
            media.ffmpeg(f"-ss {time} -i", video, "-frames:v 1", scenes[-1][1])
    return scenes


def forget_stale_features(folder):
    for file in folder.glob("*/*.safetensors"):
        if file.stat().st_mtime < PROGRAM.stat().st_mtime:
            file.unlink()


def glance(pictures, model):
    """Each picture's event. Features are kept beside the pictures."""
    found = []
    for first in range(0, len(pictures), BATCH):
        batch = pictures[first : first + BATCH]
        events(scenecap("features", "--resume", "-o", batch[0].parent, *batch))
        files = [picture.with_suffix(".safetensors") for picture in batch]
        found += events(scenecap("caption", "--model", model, "--features", *files))
    return found


def caption(pictures, model):
    return [(event["text"], event.get("confidence")) for event in glance(pictures, model)]


def describe(pictures, model):
    found = []
    for first in range(0, len(pictures), BATCH // 5):
        batch = pictures[first : first + BATCH // 5]
        found += events(scenecap("describe", "--model", model, "--look", LOOK, *batch))
    return [(event["description"], None) for event in found]


COLUMNS = {"caption": caption, "describe": describe}


class Said(NamedTuple):
    camera: str
    scene: Path  # the picture that this one is a copy of
    picture: Path
    sentence: str
    confidence: float | None

    @property
    def verdict(self):
        """Whether it is wholly true and grammatical, or None if it has not been read."""
        return READINGS.get(self.scene.stem, {}).get(self.sentence)


def tell(say, scenes, pictures, model):
    found = zip(scenes, pictures, say(pictures, model), strict=True)
    return [Said(*scene, picture, *words) for scene, picture, words in found]


def write_sheets(captioned, prefix, across=5, down=4, width=380, height=300):
    font = ImageFont.load_default(16)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    for first in range(0, len(captioned), across * down):
        sheet = Image.new("RGB", (across * width, down * height), "white")
        for i, (path, sentence) in enumerate(captioned[first : first + across * down]):
            x, y = i % across * width, i // across * height
            picture = ImageOps.contain(Image.open(path), (width - 4, height - 44))
            sheet.paste(picture, (x, y))
            text = textwrap.fill(f"{path.stem} {sentence}", 46)
            ImageDraw.Draw(sheet).text((x, y + picture.height), text, "black", font)
        sheet.save(f"{prefix}-{first // (across * down) + 1}.jpg")


def fit_line(x, y):
    """Logistic regression by Newton's method, with a little shrinkage."""
    rows, line = np.stack([x, np.ones_like(x)], 1), np.zeros(2)
    for _ in range(30):
        guess = 1 / (1 + np.exp(-rows @ line))
        curvature = rows.T * guess * (1 - guess) @ rows + 0.01 * np.eye(2)
        line -= np.linalg.solve(curvature, rows.T @ (guess - y) + 0.01 * line)
    return line


def report_confidence(read, model):
    """Checks confidence on each camera, by a fit that has not seen that camera."""
    slope, offset = json.loads((model / "phrases.json").read_text())["confidence"]
    columns = zip(*((x.camera, x.confidence, x.verdict) for x in read), strict=True)
    cameras, given, true = map(np.array, columns)
    support, held_out = (np.log(given / (1 - given)) - offset) / slope, np.zeros(len(read))
    for camera in set(cameras):
        own = cameras == camera
        line = fit_line(support[~own], true[~own])
        held_out[own] = 1 / (1 + np.exp(-line[0] * support[own] - line[1]))
    print(f"confidence, each of {len(set(cameras))} cameras by a fit to the others:")
    for third in np.array_split(held_out.argsort(), 3):
        promised, kept = held_out[third].mean(), true[third].mean()
        print(f"  {len(third)} sentences: {promised:.0%} promised, {kept:.0%} true")
    print("  the fit to all, for phrases.json:", fit_line(support, true).round(2).tolist())


def report(title, said, figures, sheets):
    verdicts = [x.verdict for x in said]
    figures |= {"false_by_reading": verdicts.count(False), "unread": verdicts.count(None)}
    print(f"{title}:", ", ".join(f"{name} {x}" for name, x in figures.items()), flush=True)
    unread = {(x.scene, x.sentence): (x.picture, x.sentence) for x in said if x.verdict is None}
    if sheets:
        write_sheets([*unread.values()], prefix := sheets / title.replace(", ", "-"))
        prefix.with_suffix(".tsv").write_text("".join(f"{x.stem}\t{said}\n" for x, said in unread))


def measure(column, say, labels, options):
    checker, folder = runpy.run_path(str(DATA.parent / "truth.py")), options.folder / "truth"
    scenes, sample = [(x["camera"], FIXED / x["file"]) for x in labels], []
    for name, change in COPIES.items():
        pictures = [copy(x, folder / name.split(",")[0] / x.name, change) for _, x in scenes]
        said = tell(say, scenes, pictures, options.model)
        figures = checker["score"](labels, {x.scene.name: x.sentence for x in said}, show=False)
        report(f"{column}, {name}", said, figures, options.sheets)
        sample += said

    scenes = list(islice(cycle(empty_scenes(labels, folder / "empty")), EMPTY_KEYFRAMES))
    pictures = [
        copy(x, folder / f"empty/{x.stem}-{i}.jpg", varied, i) for i, (_, x) in enumerate(scenes)
    ]
    if say is describe:  # it takes ten times as long, and cannot name a person who is denied
        is_open = [x["facts"]["person"] != "no" for x in glance(pictures, options.model)]
        scenes, pictures = (list(compress(each, is_open)) for each in (scenes, pictures))
    said = tell(say, scenes, pictures, options.model)
    invented = sum("person" in checker["check"](NOBODY, x.sentence)[0] for x in said)
    figures = {"keyframes": len(said), "invented_people": invented}
    report(f"{column}, empty", said, figures, options.sheets)

    sample += said[: len(sample)]  # as many again, which are darker and more often misread
    read = [x for x in sample if x.confidence and x.verdict is not None]
    if read and json.loads((options.model / "config.json").read_text()).get("sentence_forms"):
        report_confidence(read, options.model)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the copies and their features are kept")
    parser.add_argument("--model", type=Path, default=ROOT / "models/hmn")
    parser.add_argument("--sheets", type=Path, help="a folder for sheets of unread sentences")
    parser.add_argument("--only", choices=COLUMNS)
    options = parser.parse_args()
    labels = [x for x in json.loads((FIXED / "labels.json").read_text()) if "people" in x]
    forget_stale_features(options.folder / "truth")
    for column, say in COLUMNS.items():
        if options.only in (None, column):
            measure(column, say, labels, options)


if __name__ == "__main__":
    main()
