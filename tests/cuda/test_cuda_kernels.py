"""The CUDA kernels' own sources, run on the CPU, and proof that the emulator finds faults."""

import platform
import re
import subprocess

import pytest
from support import ROOT
from support.emulated import EMULATED, make, needs_emulator, run

ORIN, H100 = "87,8", "90,132"

pytestmark = needs_emulator


def run_table(program, *arguments, **knobs):
    fixed_addresses = "setarch", platform.machine(), "-R"  # ThreadSanitizer needs them, if allowed
    if subprocess.run([*fixed_addresses, "true"], capture_output=True).returncode != 0:
        fixed_addresses = ()
    return run(*fixed_addresses, program, "cuda", 1, *arguments, **knobs)


def assert_agrees(result):
    assert result.returncode == 0, result.stdout
    assert "agree with the reference" in result.stdout


@pytest.mark.parametrize(
    ("order", "gpu", "seed"),
    [("forward", ORIN, 1), ("reverse", ORIN, 1000), (1, ORIN, 2000), (2, H100, 3000)],
)
def test_kernels_agree_with_the_reference(order, gpu, seed):
    assert_agrees(run_table(EMULATED / "plain/kernels", seed, order=order, gpu=gpu))


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_kernels_under_sanitizers(sanitizer):
    assert_agrees(run_table(EMULATED / sanitizer / "kernels", cudnn="absent"))


def mutant(folder, source, old, new, flavour):
    text = (ROOT / "kernels/cuda" / source).read_text()
    assert text.count(old) == 1
    (folder / "changed.cu").write_text(text.replace(old, new))
    make(program := folder / f"changed.{flavour}-mutant")
    return program


@pytest.mark.parametrize(
    "removed",
    [
        "__syncthreads(); // this slice has arrived",
        "await_copies<Tile::STAGES - 2>();",
    ],
    ids=["barrier", "wait for copies"],
)
def test_a_removed_wait_fails_the_self_check(tmp_path, removed):
    program = mutant(tmp_path, "gemm.cu", removed, "//", "plain")
    for order in ("forward", "reverse", 1):
        result = run_table(program, order=order)
        assert result.returncode != 0
        assert "failed their self-check" in result.stdout


def test_a_removed_barrier_is_a_race(tmp_path):
    program = mutant(tmp_path, "fused.cu", "__syncthreads();", "", "thread")
    assert "ThreadSanitizer: data race" in run_table(program, cudnn="absent").stdout


def test_an_overrun_that_changes_no_result_is_found(tmp_path):
    whole = "load_octet(from, at.col, op.out.cols)"
    too_far = "load_octet(from, at.col, op.out.cols + 1)"
    result = run_table(mutant(tmp_path, "rows.cu", whole, too_far, "address"), 1, "gather")
    assert "AddressSanitizer: use-after-poison" in result.stdout


def test_the_runtime_s_rules_and_failures_of_its_calls():
    result = run(EMULATED / "address/host")
    assert result.returncode == 0, result.stdout
    assert "PASSED" in result.stdout


def test_gpu_check():
    result = run(EMULATED / "plain/gpu-check", "--small", jetson=1)
    assert result.returncode == 0, result.stdout
    assert "5 of 5 programs are graphs, cuDNN runs 9 of DETR's 10" in result.stdout
    assert "4 of 4 programs are graphs" in result.stdout.partition("The look")[2]
    assert "One token: 22 operations in 12 kernels" in result.stdout
    assert "ran at 612 MHz, and may run at 306 to 918\n  It is at 47 C" in result.stdout
    assert re.search(r"Power mode: 1, 25W\nA glance.* ms\nA look.* ms\n", result.stdout)
    assert result.stdout.endswith("\nPASSED\n")


def test_gpu_check_fails_with_a_wrong_cudnn():
    result = run(EMULATED / "plain/gpu-check", "--small", cudnn="wrong")
    assert result.returncode == 1
    assert "cuDNN dropped" in result.stdout
    assert "This is no Jetson" in result.stdout
    assert result.stdout.endswith("\nFAILED\n")
