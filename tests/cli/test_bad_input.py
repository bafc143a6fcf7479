"""CLI handling of invalid input, I/O errors, signals and resource limits."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, TEST, TRAIN, TRUTH, WEIGHTS, write_csv

from lib.utils.files import write_file

COMMANDS = {
    "describe": [], "histogram": [], "scatter_plot": [], "pair_plot": [], "train": [],
    "predict": [WEIGHTS], "evaluate": [TRUTH],
}  # fmt: skip


def build_script_command(name, *args):
    return [sys.executable, ROOT / name, *args]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("directory", "directory"),
        (b"", "empty"),
        (b"a,b\n", "no data"),
        (b"\x89PNG\r\n", "not UTF-8 text"),
        (b"a\0\0\1", "binary"),
    ],
)
def test_command_rejects_unreadable_file(dslr, command, content, cause):
    if content == "directory":
        os.mkdir("data.csv")
    elif content is not None:
        write_csv(content)
    message = dslr.run_failing(command, "data.csv", *COMMANDS[command])
    assert "data.csv" in message
    assert cause in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [("x,y / 1,a / 2,a", "only one class"), ("id,k,y / 1,3,a / 2,3,b", "no usable feature")],
)
def test_train_rejects_single_class_or_no_usable_feature(dslr, content, cause):
    assert cause in dslr.run_failing("train", write_csv(content), "--target", "y")


@pytest.mark.parametrize(
    "option",
    [
        "--l2 -1",
        "--l2 nan",
        "-C 0",
        "--l1 inf",
        "--learning-rate 0",
        "--iterations 1.5",
        "--epochs 3",
        "--seed -1",
        "--cv 1",
        "--holdout 2",
        "--optimizer adam",
        "--encoding hex",
        "--sep ab",
        "--plot a.gif",
        "--derive x",
        "--features ,",
        "--l2 1 -C 1",
        "--min-accuracy 98",
    ],
)
def test_invalid_option_error_names_the_option(dslr, option):
    assert option.split()[0] in dslr.run_failing("train", TRAIN, *option.split())


def test_command_rejects_conflicting_or_invalid_output_path(dslr):
    path = write_csv(TRAIN.read_bytes())
    os.symlink(path, "link.png")
    dslr("train", path)
    for arguments in (
        ["train", path, "-o", "./data.csv"],
        ["predict", path, "-o", path],
        ["predict", path, "-o", "weights.json"],
        ["histogram", path, "-o", "link.png"],
        ["train", path, "-o", "a.png", "--plot", "a.png"],
    ):
        assert "also uses that file" in dslr.run_failing(*arguments)
    assert Path(path).read_bytes() == TRAIN.read_bytes()
    assert "does not exist" in dslr.run_failing("train", path, "-o", "absent/w.json")
    assert "is a directory" in dslr.run_failing("train", path, "-o", ".")


def test_write_file_is_atomic_and_preserves_permissions(tmp_path):
    def iter_chunks():
        yield b"partial"
        raise KeyboardInterrupt

    path = tmp_path / "out"
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt):
        write_file(str(path), iter_chunks())
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    write_file(str(path), [b"new"])
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_memory_error_is_reported_as_out_of_memory(dslr, monkeypatch):
    def raise_memory_error(*_):
        raise MemoryError

    monkeypatch.setattr("lib.encoders.design.Design.build_matrix", raise_memory_error)
    assert "out of memory" in dslr.run_failing("train", TRAIN)


def test_train_prints_progress_on_tty_and_exits_on_sigint(tmp_path):
    (tmp_path / "weights.json").write_text("old")
    master_fd, slave_fd = pty.openpty()
    command = build_script_command(
        "logreg_train.py", TRAIN, "--learning-rate", "0.001", "--iterations", "1000000"
    )
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=slave_fd,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        terminal_output = os.read(master_fd, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    terminal_output += os.read(master_fd, 4096)
    assert b"training: step" in terminal_output
    assert terminal_output.endswith(b"logreg_train.py: error: interrupted\r\n")
    assert (tmp_path / "weights.json").read_text() == "old"


@pytest.mark.parametrize(
    "arguments",
    [
        ["describe.py", TRAIN, "--features", "Flying"],
        ["describe.py", "--help"],
        ["logreg_predict.py", TEST, WEIGHTS, "-o", "-"],
    ],
)
def test_broken_pipe_prints_no_error(arguments):
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    result = subprocess.run(
        build_script_command(*arguments), stdout=write_fd, stderr=subprocess.PIPE
    )
    assert [line for line in result.stderr.splitlines() if not line.startswith(b"note: ")] == []
    assert result.returncode == 141 or "--help" in arguments


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_describe_reads_standard_input(dslr, name):
    result = subprocess.run(
        build_script_command("describe.py", name), input=TRAIN.read_bytes(), capture_output=True
    )
    assert result.stdout.decode() == dslr("describe", TRAIN).out


@pytest.mark.parametrize("redirection", [">&-", "2>&-", "<&-"])
def test_predict_succeeds_with_a_closed_standard_stream(tmp_path, redirection):
    command = [
        "sh",
        "-c",
        f'"$@" {redirection}',
        "sh",
        *build_script_command("logreg_predict.py", TEST, WEIGHTS),
    ]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
    assert len((tmp_path / "houses.csv").read_text().splitlines()) == 401


def test_train_rejects_non_utf8_argument(dslr):
    assert "UTF-8" in dslr.run_failing("train", TRAIN, "--na", os.fsdecode(b"\xff"))


def test_thread_start_failure_is_reported(dslr, monkeypatch):
    def raise_thread_error(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("threading.Thread.start", raise_thread_error)
    monkeypatch.setattr("lib.utils.threads._WORKER_COUNT", 2)
    assert "thread" in dslr.run_failing(
        "describe", write_csv("x / " + " / ".join(map(str, range(50_000))))
    )


def test_predict_rejects_output_path_equal_to_redirected_stdin(tmp_path):
    path = tmp_path / "in.csv"
    path.write_bytes(TEST.read_bytes())
    with path.open("rb") as stream:
        result = subprocess.run(
            build_script_command("logreg_predict.py", "-", WEIGHTS, "-o", "/dev/stdin"),
            stdin=stream,
            capture_output=True,
        )
    assert (result.returncode, path.read_bytes()) == (2, TEST.read_bytes())


@pytest.mark.parametrize("backend", ["module://absent", "inline", "tkagg"])
def test_figure_is_saved_when_backend_is_unavailable(tmp_path, backend):
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    environment |= {"MPLBACKEND": backend, "WAYLAND_DISPLAY": "absent"}
    result = subprocess.run(
        build_script_command("scatter_plot.py", TRAIN),
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, "so the figure is saved" in result.stderr) == (0, True)
    assert (tmp_path / "scatter_plot.png").exists()


def test_train_saves_weights_before_plotting(dslr, monkeypatch):
    monkeypatch.setattr("lib.plots.training_figure.draw_training_figure", None)
    assert dslr.run("train", TRAIN, "--plot", "a.png").code
    assert os.listdir() == ["weights.json"]


def test_script_outside_virtualenv_suggests_activation():
    result = subprocess.run(
        [sys.executable, "-S", ROOT / "describe.py", TRAIN], capture_output=True, text=True
    )
    assert (result.returncode, ". .venv/bin/activate" in result.stderr) == (2, True)


@pytest.mark.parametrize("command", COMMANDS)
def test_command_reports_generated_dataset(dslr, command):
    dslr("predict", TEST, WEIGHTS)
    input_path = {"predict": TEST, "evaluate": "houses.csv"}.get(command, TRAIN)
    assert dslr(command, input_path, *COMMANDS[command]).err.count("generated") == 1
    for name, path in (("train", TRAIN), ("test", TEST), ("truth", TRUTH)):
        write_csv(path.read_bytes().replace(b"\n0,", b"\n00,"), f"dataset_{name}.csv")
    if command != "evaluate":
        assert "generated" not in dslr(command, input_path.name, *COMMANDS[command]).err


@pytest.mark.parametrize("signal_number", [signal.SIGHUP, signal.SIGTERM])
def test_signal_during_write_terminates_process_and_removes_temporary_file(tmp_path, signal_number):
    program = f"""
import signal
from lib.cli import console, parser
from lib.utils.files import write_file

def iter_chunks():
    yield b"partial"
    signal.raise_signal({int(signal_number)})

signal.signal({int(signal_number)}, signal.SIG_DFL)
path = {str(tmp_path / "out")!r}
console.run_command(parser.Parser("", ""), lambda _: write_file(path, iter_chunks()), [])
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == -signal_number
    assert list(tmp_path.iterdir()) == []


def test_write_file_preserves_owner_and_group(tmp_path, monkeypatch):
    path, chown_calls = tmp_path / "out", []
    path.write_text("old")
    monkeypatch.setattr(os, "chown", lambda _, *owner: chown_calls.append(owner))
    write_file(str(path), [b"new"])
    assert chown_calls == [(-1, path.stat().st_gid), (path.stat().st_uid, -1)]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="Linux only")
def test_map_parallel_respects_cpu_affinity():
    program = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); import threading;"
        "from lib.utils.threads import map_parallel;"
        "assert set(map_parallel(lambda _: threading.active_count(), range(9), True)) == {1}"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("name", ["out.xls", "out.ods", "out.csv.gz"])
def test_output_path_with_mismatched_suffix_is_rejected(dslr, name):
    assert "the content is CSV" in dslr.run_failing("predict", TEST, WEIGHTS, "-o", name)
    assert "the content is JSON" in dslr.run_failing("train", TRAIN, "-o", name)
    assert not Path(name).exists()
