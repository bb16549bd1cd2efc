import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.ordeal import AIMS, KINDS

pytestmark = pytest.mark.long

OWN_MOUNTS = ("unshare", "--mount")


def output_of(module, *words, prefix=()):
    command = [*prefix, sys.executable, "-m", f"tests.faults.{module}", *words]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_after_a_fault_of_every_kind_every_total_is_exact():
    figures = output_of("ordeal", "--faults", str(len(KINDS)), "--untimed").partition("every total is exact")[2]
    assert [name for name in (*KINDS, *AIMS) if f"\n{name}  " not in figures] == []


def test_a_full_disk_gives_a_clear_status_and_loses_nothing(tmp_path):
    try:
        subprocess.run([*OWN_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", tmp_path], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("This account may not mount a small disk of its own.")
    output_of("full_disks", prefix=OWN_MOUNTS)
