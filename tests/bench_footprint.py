"""What RTSP cameras cost: processor time for a still scene beside a busy one, and memory at 1080p.

bench_footprint.py FOLDER
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import media
from bench_live import make_stream
from service import Client, Site
from support import BACKBONES, ROOT, SAMPLE, resident_bytes

SETTLING = 8  # seconds
SCENES = {  # FFmpeg's filter, and the seconds measured: a still picture is refreshed once a minute
    "busy": ("null", 20),
    "still": ("trim=end_frame=1,loop=-1:1,setpts=N/10/TB", 60),
}


@contextmanager
def watching(site, clip, count):
    with ExitStack() as stack:
        cameras = []
        for number in range(count):
            command = [media.program("gst_rtsp_server"), "--file", clip]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(server.kill)
            cameras.append({"id": str(number), "source": server.stdout.readline().decode().strip()})
        service = stack.enter_context(site.serve(*cameras, engine={}, http=site.http()))
        with Client(site.socket) as client:
            for camera in cameras:
                client.until(type="caption", camera=camera["id"])
        time.sleep(SETTLING)
        yield service


def spent(site, service):
    """Returns the engine's seconds so far, and those of all the processes."""
    metrics = site.request("/metrics").read().decode()
    ticks = sum(
        sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))
        for pid in [service.process.pid, *service.children()]
    )
    stages = re.findall(r"^scenecap_stage_seconds_(?:total|sum)\S+ (\S+)", metrics, re.MULTILINE)
    assert stages
    return sum(map(float, stages)), ticks / os.sysconf("SC_CLK_TCK")


def cost(site, folder, name):
    scene, seconds = SCENES[name]
    if not (clip := folder / f"{name}-360p.mp4").exists():
        look = f"fps=10,scale=640:360,format=yuv420p,{scene},noise=alls=10:allf=t"
        coding = f"-an -t 80 -vf {look} -c:v libx264 -preset veryfast -crf 23 -g 20 -bf 0"
        media.ffmpeg("-stream_loop -1 -i", SAMPLE, coding, clip)
    with watching(site, clip, 1) as service:
        before = spent(site, service)
        time.sleep(seconds)
        return [(b - a) / seconds for a, b in zip(before, spent(site, service), strict=True)]


def proportional_bytes(service):
    """Counts a page that several processes share once."""
    pids = [service.process.pid, *service.children()]
    texts = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids]
    return sum(1024 * int(text.partition("Pss:")[2].split()[0]) for text in texts)


def main():
    folder = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as name:
        site = Site(Path(name), SimpleNamespace(model=ROOT / "models/hmn", cache=BACKBONES))
        busy, still = (cost(site, folder, scene) for scene in SCENES)
        print("| Seconds a second | Busy | Still | Ratio |\n|---|---|---|---|")
        for label, a, b in zip(["The engine's", "The processors'"], busy, still, strict=True):
            print(f"| {label} | {a:.3f} | {b:.3f} | {b / a:.1%} |")
        print("\n| 1080p cameras | Resident, MB | With shared pages counted once |\n|---|---|---|")
        for count in 1, 3:
            with watching(site, make_stream(folder, 30), count) as service:
                sizes = resident_bytes(service.process.pid), proportional_bytes(service)
            print("| {} | {:.0f} | {:.0f} |".format(count, *(size / 1e6 for size in sizes)))


if __name__ == "__main__":
    main()
