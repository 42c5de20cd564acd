"""Counts the Arm kernels' instructions under QEMU, and has llvm-mca estimate their cycles.

Nothing here is timed. llvm-mca takes every load for a hit in the first cache, and every branch for
one that was foreseen. For an Orin's Cortex-A78AE, LLVM 19 only borrows its model of the much older
Cortex-A57. The Neoverse N2 is nearer: like the A78, it has two vector pipes and three for loads.
"""

import argparse
import os
import re
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from tables import print_table

# Each has a real layer's depth, with fewer rows and columns: tests/c/one_operation.c reads them.
CASES = [
    ("SigLIP's product in INT8", "dotprod linear 5 768 768 int8 stirred"),
    ("The same, with GELU", "dotprod linear 5 768 768 int8 stirred gelu"),
    ("A prompt's product, in two passes", "dotprod linear 5 320 960 int8 fine"),
    ("A token's product, in two passes", "dotprod linear 1 320 960 int8 fine"),
    ("Attention, as beside INT8", "dotprod attend 48 64 196 int8"),
    ("A product in floating point", "neon linear 40 32 768"),
    ("A token's, in floating point", "neon linear 1 160 960"),
    ("A product in INT8 without `sdot`", "neon linear 5 96 768 int8"),
]
PIPES = 2  # for vectors, in a Cortex-A78AE
MULTIPLY_ADDS = {"sdot": 16, "fmla": 4, "smull": 8, "smull2": 8}  # by one instruction
ROUNDS = 100  # of an inner loop


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def disassemble(program):
    """Returns each address's instruction, in a form that can be assembled at any other."""
    listing = output("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", program)
    listing = re.sub(r"[0-9a-f]+ <.*>|//.*", lambda x: "" if x[0][0] == "/" else ".", listing)
    listing = re.sub(r"\tbl(r?)\t", r"\tb\1\t", listing)  # llvm-mca gives a call 100 cycles
    listing = re.sub(r"\t(cas|swp|ldadd).*", r"\tnop", listing)  # and cannot time an atomic
    return {int(at, 16): text for at, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)}


def trace(program, case):
    """Returns the address of each instruction that the operation runs, in order."""
    one_by_one = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}  # the old name, and the new
    qemu = "qemu-aarch64", "-cpu", "cortex-a76", "-d", "exec,nochain", "-D", "/dev/stdout"
    log = output(*qemu, program, *case.split(), env=os.environ | one_by_one)
    inside = log[log.rindex("\n", 0, log.index("] counted\n")) : log.rindex("] counted\n")]
    return [int(at, 16) for at in re.findall(r"\[\w+/(\w+)/", inside)]


def multiply_adds(instruction):
    return MULTIPLY_ADDS.get(instruction.split()[0], 0)


def inner_loop(addresses, code):
    """The usual way from the most frequent multiplication round to it again."""
    counts = Counter(addresses)
    start = max(counts, key=lambda at: counts[at] * multiply_adds(code[at]))
    visits = [i for i, at in enumerate(addresses) if at == start]
    rounds = Counter(tuple(addresses[a:b]) for a, b in pairwise(visits))
    return [code[at] for at in rounds.most_common(1)[0][0]]


def analyse(options, instructions, *flags):
    command = options.mca, "-mtriple=aarch64", f"-mcpu={options.cpu}", *flags
    return output(*command, input="\n".join(instructions))


def loop_cycles(options, loop):
    report = analyse(options, loop, f"-iterations={ROUNDS}")
    return int(re.search(r"Total Cycles: +(\d+)", report)[1]) / ROUNDS


def least_cycles(options, counts, code):
    """How long the busiest of the core's units is busy, as if nothing ever waited."""
    report = analyse(options, [code[at] for at in counts], "-instruction-tables")
    heading, *rows = report.partition("Resource pressure by instruction:\n")[2].strip().splitlines()
    busy = [row.replace("-", "0").split()[: heading.count("[")] for row in rows]
    return max(np.array(list(counts.values())) @ np.array(busy, float))


def examine(options, code, case):
    _, kind, rows, cols, depth, *words = case.split()
    work = int(rows) * int(cols) * int(depth) * (2 if kind == "attend" or "fine" in words else 1)
    addresses = trace(options.program, case)
    loop = inner_loop(addresses, code)
    loop_rate = sum(map(multiply_adds, loop)) / loop_cycles(options, loop)
    rate = work / least_cycles(options, Counter(addresses), code)
    if options.loops:
        print(case, *loop, "", sep="\n")
    return [
        f"{len(addresses) / work:.3f}",
        f"{len(loop)}, of which {sum(map(bool, map(multiply_adds, loop)))} multiply",
        f"{loop_rate:.1f}",
        f"{rate:.1f}",
        str(PIPES * max(map(multiply_adds, loop))),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="one_operation, built statically for aarch64")
    parser.add_argument("--mca", default="llvm-mca-19")
    parser.add_argument("--cpu", default="neoverse-n2", help="the core that llvm-mca models")
    parser.add_argument("--only", default="", help="the cases whose title has these words")
    parser.add_argument("--loops", action="store_true", help="also print the inner loops")
    options = parser.parse_args()
    code = disassemble(options.program)
    rows = [
        [title, *examine(options, code, case)] for title, case in CASES if options.only in title
    ]
    headings = "Instructions for a multiply-add", "The inner loop's instructions"
    print_table(["", *headings, "Multiply-adds a cycle there", "In all, at most", "Peak"], rows)


if __name__ == "__main__":
    main()
