"""Four RTSP cameras that drop out by turns, and clients that come and go, on small seeded networks.

The look answers questions and a watch, and the history must keep all that one client hears.

bench_soak.py [--minutes N] [--reconnections N]
"""

import argparse
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import history, media, resident_bytes
from support.service import Client, Site, free_port

CAMERAS, ROWS = 4, 10
WATCH = {"id": "door", "question": "Is the door open?"}


def levels(service):
    """Returns the service's own kilobytes, then those with its children, and three counts."""
    process = Path(f"/proc/{service.process.pid}")
    own = int((process / "status").read_text().partition("VmRSS:")[2].split()[0])
    counts = [len(list((process / name).iterdir())) for name in ("fd", "task")]
    return own, resident_bytes(service.process.pid) // 1024, *counts, len(service.children())


def visit(site, camera, detail):
    """Returns how a question ended."""
    with Client(site.socket) as client, site.request("/events") as stream:
        client.ask("describe", camera=camera, look=True)
        reply = client.ask("ask", camera=camera, question="What is there?", detail=detail)
        stream.readline()
    for path in "/state", "/metrics", "/history?digest=true":
        site.request(path).read()
    return "answered" if reply["ok"] else str(reply["error"])


def hear_announcements(site):
    """Returns their ids, up to that of a pause."""
    heard = set()
    with Client(site.socket) as client:
        for event in client:
            if event["type"] == "announcement":
                heard.add(event["event_id"])
                if "paused" in event["text"]:
                    return heard
    raise AssertionError("the service stopped")


def count_losses(site, listener):
    history.announce(site)
    heard = listener.result()
    time.sleep(1)
    return len(heard - {x["event_id"] for x in history.stored(site)}), len(heard)


def soak(site, clip, look, options):
    ports = [free_port() for _ in range(CAMERAS)]
    quiet = (
        f"-vf trim=end_frame=1,loop=999:1,setpts=N/5/TB,noise=alls=6:allf=t {media.H264} -g 5 -bf 0"
    )
    media.ffmpeg("-i", clip, quiet, still := clip.with_stem("still"))

    def start(port):
        shown = still if port == ports[0] else clip
        command = [media.program("gst_rtsp_server"), "--port", str(port), "--file", shown]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL)

    servers = [start(port) for port in ports]
    cameras = [
        {"id": str(i), "source": f"rtsp://127.0.0.1:{port}/stream"} for i, port in enumerate(ports)
    ]
    print(
        "| Minutes | Reconnections | Service, kB | With children, kB "
        "| Descriptors | Threads | Children |\n" + "|---" * 7 + "|"
    )
    engine, questions = {"model": str(site.small.model), "look": str(look)}, Counter()
    settings = {"engine": engine | {"threads": 1}, "http": site.http(), "watches": [WATCH]}
    try:
        with ThreadPoolExecutor() as pool, site.serve(*cameras, **settings) as service:
            began, listener = time.monotonic(), pool.submit(hear_announcements, site)
            for done in range(1, options.reconnections + 1):
                turn = done % CAMERAS
                with Client(site.socket) as client:
                    client.until(camera=str(turn), type="caption")
                    servers[turn].kill()
                    servers[turn].wait()
                    client.until(camera=str(turn), state="no_signal")
                    servers[turn] = start(ports[turn])
                    client.until(camera=str(turn), type="caption")
                service.log_until(f"{turn}: ok")  # or its pipe would fill
                while (
                    time.monotonic() - began < 60 * options.minutes * done / options.reconnections
                ):
                    questions[visit(site, str(turn), "low" if done % 3 else "high")] += 1
                    time.sleep(1)
                if done % (options.reconnections // ROWS) == 0:
                    time.sleep(5)  # the clients that left are found by the next heartbeats
                    row = f"{(time.monotonic() - began) / 60:.0f}", done, *levels(service)
                    print("|", " | ".join(map(str, row)), "|", flush=True)
            print("The history lacks {} of {} announcements.".format(*count_losses(site, listener)))
            print("Questions:", dict(questions))
    finally:
        for server in servers:
            server.kill()


def main():
    from support.seeded import Small
    from support.seeded_look import write_look

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--reconnections", type=int, default=200)
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name) / "small").mkdir()
        clip = media.make_cards(
            folder / "a.mp4", 1000, rate=5, options=f"{media.H264} -g 5 -bf 0", size=(128, 64)
        )
        site = Site(Path(name), Small.make(folder))
        soak(site, clip, write_look(folder / "look"), parser.parse_args())


if __name__ == "__main__":
    main()
