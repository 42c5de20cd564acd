"""What RTSP cameras cost, and how they share the engine. The look is off, but for its memory.

bench_footprint.py FOLDER [cameras] [arrival] [release] [memory]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from bench_live import make_stream
from PIL import Image
from support import BACKBONES, DATA, LOOK, PROGRAM, ROOT, SAMPLE, media, overlays, resident_bytes
from support.service import Client, Service, Site
from tables import print_table, spread

COUNTS, TURNS = (1, 4, 16), 3
LENGTH = 120  # seconds, of a clip
CODING = "-c:v libx264 -preset veryfast -crf 23 -g 20 -bf 0"
VISIT, APPEARS = 28, 6  # seconds from one visit to the next, and until the visitor's head shows
OURS = SimpleNamespace(program=PROGRAM, model=ROOT / "models/hmn", cache=BACKBONES)


def make_busy(folder):
    if not (clip := folder / "busy-360p.mp4").exists():
        look = "fps=10,scale=640:360,format=yuv420p,noise=alls=10:allf=t"
        media.ffmpeg("-stream_loop -1 -i", SAMPLE, f"-an -t {LENGTH} -vf {look} {CODING}", clip)
    return clip


def make_still(folder):
    if not (clip := folder / "still-360p.mp4").exists():
        media.ffmpeg("-i", SAMPLE, "-frames:v 1 -s 640x360", first := folder / "first.png")
        scene, clock = np.array(Image.open(first)), overlays.CLOCKS["plain"]
        frames = [clock.draw(scene, second) for second in range(LENGTH)]
        overlays.encode(clip, frames, f"-vf fps=10,format=yuv420p,noise=alls=6:allf=t {CODING}", 1)
    return clip


def make_visits(folder):
    if not (clip := folder / "visits-360p.mp4").exists():
        video, once = DATA / "camera/one-by-one-person-detection.mp4", folder / "visit.mp4"
        look = "trim=end=21,scale=640:360,tpad=stop=-1:stop_mode=clone,noise=alls=6:allf=t"
        media.ffmpeg("-i", video, f"-an -t {VISIT} -vf {look} {CODING}", once)
        media.ffmpeg("-stream_loop 3 -i", once, "-c copy", clip)
    return clip


def make_films(folder):
    """Cameras that are never still, in two formats. The first is held in a hand, close up."""
    scenes = {
        "A bird": SAMPLE,
        "A room": DATA / "fixed/c017.mp4",
        "A street": DATA / "fixed/c033.mp4",
    }
    formats = {
        "1080p at 30 fps": "-vf scale=1920:1080,fps=30 -c:v libx264 -preset veryfast -b:v 6M -g 60",
        "360p at 10 fps": f"-vf fps=10,scale=640:360,noise=alls=10:allf=t {CODING}",
    }
    for (scene, source), (size, coding) in product(scenes.items(), formats.items()):
        if not (clip := folder / f"{source.stem}-{size.split()[0]}.mp4").exists():
            media.ffmpeg(
                "-stream_loop -1 -i", source, f"-an -t 30 {coding} -pix_fmt yuv420p -bf 0", clip
            )
        yield f"{scene}, {size}", clip


def get_release(folder):
    """It has a folder of backbones to itself, since it packs their weights in its own way."""
    subprocess.run([ROOT / "scripts/get-release", release := folder / "release"], check=True)
    (cache := release / "backbones").mkdir(exist_ok=True)
    for file in BACKBONES.glob("*.safetensors"):
        (cache / file.name).unlink(missing_ok=True)
        (cache / file.name).symlink_to(file.resolve())
    return SimpleNamespace(
        program=release / "build/scenecap", model=release / "models/hmn", cache=cache
    )


def time_of_playing(server):
    assert b"playing\n" in server.stdout
    return time.monotonic()


@contextmanager
def watching(clips, version=OURS, **engine):
    """Gives a service with a camera for each clip, its client, and when each clip will start."""
    with ExitStack() as stack:
        pool, urls, starts = stack.enter_context(ThreadPoolExecutor()), {}, {}
        for clip in set(clips):
            command = [media.program("gst_rtsp_server"), "--file", clip]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(server.kill)
            urls[clip] = server.stdout.readline().decode().strip()
            starts[clip] = pool.submit(time_of_playing, server)
        site = Site(Path(stack.enter_context(tempfile.TemporaryDirectory())), version)
        cameras = [{"id": str(i), "source": urls[clip]} for i, clip in enumerate(clips)]
        site.write(*cameras, engine={"model": str(version.model), **engine})
        service = stack.enter_context(
            Service(
                "--config", site.file, cache=version.cache, env=site.env, program=version.program
            )
        )
        yield service, stack.enter_context(Client(site.socket)), starts


def listen(client, seconds):
    """Returns the events of that time. Heartbeats make sure that it ends."""
    events, end = [], time.monotonic() + seconds
    for event in client:
        events.append(event | {"at": time.monotonic()})
        if events[-1]["at"] >= end:
            return events
    raise AssertionError("the service stopped")


def processor_seconds(pids):
    ticks = [Path(f"/proc/{pid}/stat").read_text().split()[13:15] for pid in pids]
    return np.sum(np.int64(ticks)) / os.sysconf("SC_CLK_TCK")


def cost(clips, settling, seconds, version=OURS):
    """In a second: processor time of the service and its children, and each camera's captions."""
    with watching(clips, version) as (service, client, _):
        client.until(type="caption")
        listen(client, settling)
        groups = [service.process.pid], service.children()
        began, before = time.monotonic(), np.array([*map(processor_seconds, groups)])
        events = listen(client, seconds)
        seconds = time.monotonic() - began
        own, capture = ([*map(processor_seconds, groups)] - before) / seconds
    new = Counter(x["camera"] for x in events if x["type"] == "caption" and "unchanged" not in x)
    captions = [new[str(i)] / seconds for i in range(len(clips))]
    return SimpleNamespace(own=own, capture=capture, all=own + capture, captions=captions)


def show_cameras(folder):
    """A still picture is examined twice a minute, so that takes a minute. Those runs share it."""
    still, busy = make_still(folder), make_busy(folder)
    with ThreadPoolExecutor(len(COUNTS)) as pool:
        costs = {"Still": list(pool.map(lambda count: cost([still] * count, 40, 60), COUNTS))}
    costs["Busy"] = [cost([busy] * count, 3, 8 + count) for count in COUNTS]
    header = ["Cameras", "The service, cores", "Capture, cores", "New captions a minute", "Fewest"]
    rows = [
        [f"{count} {scene.lower()}", f"{x.own:.3f}", f"{x.capture:.3f}"]
        + [f"{60 * total(x.captions):.0f}" for total in (sum, min)]
        for scene in costs
        for count, x in zip(COUNTS, costs[scene], strict=True)
    ]
    print_table(header, rows)


def tells_of_visitor(event):
    """Someone whose departure was not seen is said to be back, on the same evidence."""
    return event.get("kind") == "arrival" or event.get("text") == "The person is in view again."


def show_arrival(folder):
    """The last visit comes when the others are due to be examined, a minute after their start."""
    visits, still = make_visits(folder), make_still(folder)
    with watching([visits, *[still] * 15]) as (_, client, starts):
        events = listen(client, 2 * VISIT + APPEARS + 15)
    told = [x["at"] - starts[visits].result() for x in events if tells_of_visitor(x)]
    delays = dict(divmod(at - APPEARS, VISIT) for at in reversed(told))
    header = ["Among 15 still cameras", "As they start", "As they rest", "As they are examined"]
    row = [f"{delays[visit]:.1f}" if visit in delays else "Missed" for visit in range(3)]
    print_table(header, [["An arrival is announced after, s", *row]])


def show_release(folder):
    versions = get_release(folder), OURS
    rows = []
    for name, clip in make_films(folder):
        turns = [[cost([clip], 2, 12, version) for version in versions] for _ in range(TURNS)]
        ratios = [(new.all / old.all, old.captions[0] / new.captions[0]) for old, new in turns]
        rows.append(
            [name]
            + [spread([x.all for x in costs], 2) for costs in zip(*turns, strict=True)]
            + [spread([ratio for ratio, _ in ratios], 2), spread(np.prod(ratios, axis=1), 2)]
        )
    print_table(["A busy camera", "Released, cores", "Now", "Ratio", "Ratio for a caption"], rows)


def proportional_bytes(service):
    """Counts a page that several processes share once."""
    pids = [service.process.pid, *service.children()]
    texts = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids]
    return sum(1024 * int(text.partition("Pss:")[2].split()[0]) for text in texts)


def show_memory(folder):
    clip, rows = make_stream(folder, 30), []
    for name, count, look in ("1", 1, "off"), ("3", 3, "off"), ("1, with the look", 1, LOOK):
        with watching([clip] * count, look=str(look)) as (service, client, _):
            client.until(type="announcement", kind="scene")
            if look != "off":
                assert client.ask("ask", question="What is the bird doing?")["ok"]
            listen(client, 6)
            pid = service.process.pid
            sizes = resident_bytes(pid), proportional_bytes(service), resident_bytes(pid, "RssAnon")
        rows.append([name, *(f"{size / 1e6:.0f}" for size in sizes)])
    header = ["1080p cameras", "Resident, MB", "Counting shared pages once", "Not backed by files"]
    print_table(header, rows)


def main():
    parts = {
        "cameras": show_cameras,
        "arrival": show_arrival,
        "release": show_release,
        "memory": show_memory,
    }
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
