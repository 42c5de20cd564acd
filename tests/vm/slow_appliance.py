"""The package under real systemd, with the kernel's virtual camera. The tests run in order."""

import json
import os
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from machine import Machine, debian
from support import BUILD

CONFIG = {
    "version": 1,
    "engine": {"model": "/var/lib/scenecap/model", "look": "/var/lib/scenecap/look"},
    "cameras": [{"source": "auto"}],
}
STATE = "runuser -u listener -- scenecap send describe | grep"


@pytest.fixture(scope="module")
def package():
    [path] = (BUILD / "deb").glob("*.deb")
    return path


@pytest.fixture(scope="module")
def vm(package, small, looks, clip, tmp_path_factory):
    files = {
        "root/scenecap.deb": package,
        "root/config.json": json.dumps(CONFIG),
        "srv/clip.mp4": clip,
        "var/lib/scenecap/backbones": small.cache,
        "var/lib/scenecap/model": small.model,
        "var/lib/scenecap/look": looks.agreeable,
    }
    machine = Machine(
        debian(Path(os.environ["SCENECAP_VM"]), package), tmp_path_factory.mktemp("vm"), files
    )
    machine.boot()
    yield machine
    machine.cut_power()


def captions(vm):
    return json.loads(vm.until(f"{STATE} raw_text"))


def history(vm):
    return set(vm.until("scenecap history --json").splitlines())


def service(vm, field):
    return vm.run(f"systemctl show --value -p {field} scenecap.service")


def test_lintian_finds_no_error(package):
    assert subprocess.run(["lintian", "--allow-root", "--fail-on=error", package]).returncode == 0


def test_it_installs_and_never_gives_up(vm):
    vm.run("! command -v cc && dpkg -i /root/scenecap.deb && useradd -G scenecap listener")
    # The shipped head does not suit the seeded backbones, so each start fails.
    vm.until("test $(systemctl show --value -p NRestarts scenecap.service) -ge 6")
    assert "fetch" in vm.run("journalctl -u scenecap -p err")
    vm.run("cp /root/config.json /etc/scenecap/ && sync")
    assert captions(vm)["ok"]


def test_it_starts_at_boot_in_1970_with_no_network(vm):
    vm.cut_power()
    vm.boot("-rtc", "base=1970-01-02")
    vm.run("date -s @86400")  # systemd moves the clock on to the day that it was built
    assert captions(vm)["time"].startswith("1970")
    vm.run("date -s 2030-01-01")
    assert captions(vm)["time"].startswith("2030") and service(vm, "NRestarts") == "0"
    assert service(vm, "StatusText").startswith("camera1: ok")
    assert "Seccomp:\t2" in vm.run(f"cat /proc/{service(vm, 'MainPID')}/status")


def test_the_commands_work_from_anywhere(vm):
    [camera] = map(json.loads, vm.run("scenecap cameras --json").splitlines())
    assert camera["driver"] == "vivid" and "YUYV" in {mode["format"] for mode in camera["modes"]}
    assert "FAULT" not in vm.run("scenecap doctor")
    assert "raw_text" in vm.run(
        "cd /srv && scenecap caption --model /var/lib/scenecap/model clip.mp4"
    )
    vm.run("systemctl reload scenecap")
    vm.until("journalctl -u scenecap | grep 'read again'")
    assert vm.attempt("runuser -u nobody -- scenecap send describe")[0] == 1


def test_the_look_answers(vm):
    question = json.dumps({"command": "ask", "question": "Is the door open?"})
    assert "Yes." in vm.until(f"scenecap send '{question}'")


def test_a_camera_goes_and_comes_back(vm):
    vm.run("echo vivid.0 >/sys/bus/platform/drivers/vivid/unbind")
    vm.until(f"{STATE} absent")
    vm.until("modprobe -r vivid")
    vm.run("modprobe vivid")
    assert captions(vm)["ok"]


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_a_killed_or_hung_service_is_restarted(vm, signal):
    before = service(vm, "MainPID")
    vm.run(f"kill -{signal} {before}")
    vm.until(f"! test -d /proc/{before}")
    assert captions(vm)["ok"] and service(vm, "MainPID") != before


def test_a_pause_outlasts_a_power_cut(vm):
    vm.run("scenecap send pause")
    vm.cut_power()
    vm.boot()
    vm.until(f"{STATE} paused")
    vm.run("! pgrep capture-child")


def test_a_power_cut_during_writes(vm):
    vm.run("while scenecap send resume && scenecap send pause; do :; done >/dev/null & sleep 15")
    kept = history(vm)
    vm.cut_power()
    vm.boot()
    vm.until("scenecap send resume")
    assert captions(vm)["ok"] and "cannot be read" not in vm.run("journalctl -b -u scenecap")
    assert kept and kept <= history(vm)
    vm.run("! ls /var/lib/scenecap/*damaged*")


class Hub(BaseHTTPRequestHandler):
    """Sends zeros, slowly."""

    def do_GET(self):
        self.send_response(206)
        self.end_headers()
        with suppress(OSError):
            while self.wfile.write(bytes(50000)):
                time.sleep(0.1)


def test_a_power_cut_during_a_download(vm):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        vm.run("sync")
        vm.cut_power()
        relay = f"exec 3<>/dev/tcp/127.0.0.1/{hub.server_port}; cat <&3 & cat >&3"
        forward = f"guestfwd=tcp:10.0.2.9:80-cmd:bash -c '{relay}'"
        vm.boot("-nic", f"user,model=virtio-net-pci,restrict=on,{forward}")
        vm.run(
            "card=$(ls /sys/class/net | grep -v lo); ip link set $card up && "
            "ip address add 10.0.2.15/24 dev $card"
        )
        vm.run("systemctl set-environment HF_ENDPOINT=http://10.0.2.9")
        vm.run("systemctl restart --no-block scenecap")
        vm.until("find /var/lib/scenecap -name '*.part' -size +1M | grep .")
        vm.cut_power()
        hub.shutdown()
    vm.boot()
    assert captions(vm)["ok"]


def test_an_upgrade_keeps_the_users_things(vm):
    kept = history(vm)
    vm.run("dpkg -i /root/scenecap.deb && cmp /root/config.json /etc/scenecap/config.json")
    assert captions(vm)["ok"] and kept <= history(vm)
    vm.run("dpkg -r scenecap && ! pgrep scenecap && test -f /var/lib/scenecap/model/vocab.txt")
