import os
import subprocess
import sys

import numpy as np

import flashsom
from flashsom.cli import main
from flashsom.system.shell import expanded

COMMAND = [sys.executable, "-m", "flashsom"]


def write_table(path, rows):
    X = np.random.default_rng(rows).normal(size=(rows, 2))
    np.savetxt(path, X, delimiter=",", header="größe,温度", comments="", encoding="utf-8")


def test_a_pattern_gives_its_files_in_order_and_brackets_are_no_pattern(tmp_path):
    (folder := tmp_path / "plate [1]").mkdir()
    for name in ("b.csv", "a.csv", ".hidden.csv", "c.txt"):
        (folder / name).touch()
    asked = [folder / "c.txt", folder / "*.csv", folder / "?.txt", folder / "*.fcs"]
    assert [path.name for path in expanded(asked)] == ["c.txt", "a.csv", "b.csv", "c.txt", "*.fcs"]


def test_the_command_takes_a_pattern_that_no_shell_expanded(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_table("a.csv", 30)
    write_table("b.csv", 20)
    assert main(["train", "*.csv", "-o", "m.som"]) == 0
    assert "50 rows from 2 files" in capsys.readouterr().out
    assert main(["map", "m.som", "*.csv", "-o", "b.csv"]) == 2
    assert "is an input" in capsys.readouterr().err


def test_names_beyond_the_consoles_letters_are_escaped_there_and_whole_in_files(tmp_path):
    (folder := tmp_path / "Müller 数据").mkdir()
    write_table(folder / "表.csv", 30)
    western = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = b""
    for command in ("train 表.csv -o 地図.som", "info 地図.som", "train --help", "map --help"):
        output += subprocess.check_output([*COMMAND, *command.split()], cwd=folder, env=western)
    assert "größe".encode("cp1252") in output
    assert rb"\u6e29\u5ea6" in output
    assert list(flashsom.load(folder / "地図.som").feature_names_in_) == ["größe", "温度"]


def test_the_map_is_written_though_the_reader_of_the_output_has_left(tmp_path):
    write_table(tmp_path / "t.csv", 30)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        subprocess.check_call(
            [*COMMAND, "train", "t.csv", "-o", "m.som"], cwd=tmp_path, stdout=pipe
        )
    assert (tmp_path / "m.som").exists()
