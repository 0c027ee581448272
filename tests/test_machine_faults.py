"""A full disk or too little memory ends any command with one line; a bug keeps its traceback."""

import errno
import os
import shutil

import numpy as np
import pytest
import torch

from theory_checks._common.cli import run_command
from theory_checks._common.files import write_text

FULL = os.strerror(errno.ENOSPC)


def raising(error):
    def main(*_):
        raise error

    return main


def last_words(main, capsys):
    with pytest.raises(SystemExit) as stop:
        run_command(main)
    message = capsys.readouterr().err
    assert stop.value.code == 2 and message.count("\n") == 1
    return message


@pytest.mark.parametrize(
    ("main", "cause"),
    [
        (lambda: np.empty(2**57), "out of memory"),
        (lambda: torch.empty(2**57), "out of memory"),
        (raising(torch.OutOfMemoryError("CUDA out of memory.\nTried 2 GiB")), "out of memory"),
        (raising(Exception(f"Error while serializing: I/O error: {FULL} (os error 28)")), FULL),
        (raising(shutil.Error([("a", "b", f"[Errno 28] {FULL}")])), f"cannot write: {FULL}"),
        (raising(OSError(errno.ENOSPC, FULL, "source", None, "target")), f"target: {FULL}"),
    ],
)
def test_one_line(main, cause, capsys):
    assert cause in last_words(main, capsys)


def test_a_failed_write_names_its_file_and_keeps_the_old_one(tmp_path, monkeypatch, capsys):
    (path := tmp_path / "results.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", raising(OSError(errno.ENOSPC, FULL)))
    assert f"{path}: {FULL}" in last_words(lambda: write_text(path, "new"), capsys)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_bug_is_not_hidden():
    with pytest.raises(KeyError):
        run_command(raising(KeyError("x")))
