"""Child processes, other users, small file systems and open descriptors."""

import os
import stat
import subprocess
import sys
import traceback
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="requires Linux")
requires_root = pytest.mark.skipif(os.geteuid() != 0, reason="changing the user id requires root")


def start_child(function):
    """Call `function` in a forked child, whose exit status is 0 if it returns. Return the process id."""
    if pid := os.fork():
        return pid
    try:
        function()
    except KeyboardInterrupt:
        os._exit(1)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
    os._exit(0)


def run_child(function):
    """Return the exit status of `start_child(function)`, or the negated number of the signal that killed it."""
    return os.waitstatus_to_exitcode(os.waitpid(start_child(function), 0)[1])


def run_as_user(user_id, group_id, function, umask=0o022):
    """Call `function` in a child with these ids. The user may be unable to import modules, so load them first."""

    def switch_and_call():
        os.setgroups([])
        os.setgid(group_id)
        os.setuid(user_id)
        os.umask(umask)
        function()

    assert run_child(switch_and_call) == 0


def run_script(script, *arguments, **options):
    command = [sys.executable, "-P", "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **{"timeout": 600} | options)


@contextmanager
def mount_tmpfs(directory, size):
    """Mount a file system of `size` bytes on the new `directory`, or skip the test if that is not permitted."""
    directory.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", directory]
    if sys.platform != "linux" or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not permitted")
    try:
        yield directory
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


@contextmanager
def mount_read_only(directory):
    """Make `directory` read-only, even for root, or skip the test if that is not permitted."""
    if os.geteuid():
        subprocess.run(["chmod", "-R", "a-w", directory], check=True)
        undo_command = ["chmod", "-R", "u+w", directory]
    elif subprocess.run(["mount", "--bind", "-o", "ro", directory, directory], capture_output=True).returncode:
        pytest.skip("root ignores permissions, and a read-only mount is not permitted")
    else:
        undo_command = ["umount", "--lazy", directory]
    try:
        yield directory
    finally:
        subprocess.run(undo_command, check=True)


def fill_disk(mount_point):
    """Use every free block of a file system from `mount_tmpfs`."""
    with open(mount_point / "filler", "ab", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096))


def list_open_paths(directory):
    """Return the paths under `directory` that this process has open or mapped."""
    paths = [line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
    for link in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            paths.append(os.readlink(link))
    return sorted(path for path in paths if Path(path).is_relative_to(directory))


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)
