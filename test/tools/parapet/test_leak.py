"""parapet leak, and GhostLeg's verdict, on kernels whose answers are known."""

import json
import re
import subprocess
import xml.dom.minidom
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "Inputs/leaks.cu"
EXAMPLES = Path(__file__).parents[3] / "examples/secrets"
KEY = ["--protect", "ghostleg-key"]


def lines_with(source, text):
    return [number for number, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(text)]


def line_of(name):
    (line,) = lines_with(SOURCE, f"// @{name}")
    return line


def compile_to(path, build, source, *flags):
    command = [build / "bin/parapet-cc", "-O2", *flags, source, "-o", path]
    return subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr


@pytest.fixture(scope="module")
def leaks(tmp_path_factory, build):
    path = tmp_path_factory.mktemp("leaks") / "leaks"
    compile_to(path, build, SOURCE)
    return path


@pytest.fixture
def leak(build):
    def run(program, *arguments, options=(), command="leak"):
        samples = ["--samples", "12"] if command == "leak" else []
        done = subprocess.run(
            [
                build / "bin/parapet",
                command,
                *samples,
                "--stats",
                "s.json",
                *options,
                "--",
                program,
                *arguments,
            ],
            stderr=subprocess.PIPE,
            text=True,
        )
        return done.returncode, json.loads(Path("s.json").read_text()), done.stderr

    return run


def findings(results):
    kernels = results["leak"]["kernels"]
    return {(line["line"], line["kind"], line["verdict"]) for kernel in kernels for line in kernel["lines"]}


LOADS = {
    "lookUp": "lookUp",
    "warm-up": "lookUp",
    "largest": "lookUp",
    "onStack": "onStack",
    "textured": "textured",
    "carried": "carried",
    "inSession": "inSession",
    "markedHere": "markedHere",
    "host": "use",
    "host-part": "use",
    "host-value": "byValue",
    "host-word": "byWord",
    "host-short-word": "byShortWord",
    "host-real": "byReal",
    "host-reversed": "use",
    "host-managed": "use",
    "host-pinned": "use",
    "host-read": "use",
}


@pytest.mark.parametrize(("mode", "name"), LOADS.items())
def test_a_secret_load_leaks_until_it_is_padded(leak, leaks, mode, name):
    status, results, _ = leak(leaks, mode)
    assert (status, findings(results)) == (66, {(line_of(name), "load", "leaks")})

    status, results, _ = leak(leaks, mode, options=KEY)
    assert (status, findings(results)) == (0, {(line_of(name), "load", "hidden")})

    status, results, _ = leak(leaks, mode, options=[*KEY, "--set", "ghostleg.audit=true"], command="run")
    assert (status, results["unhidden"]) == (0, [])
    assert results["counters"]["coalescing.audited_loads"] == 1


@pytest.mark.parametrize(
    ("mode", "kinds"),
    [
        ("banked", {"shared"}),
        ("scattered", {"store"}),
        ("compare", {"branch"}),
        ("divide", {"division"}),
        ("endless", {"branch", "loop"}),
    ],
)
def test_what_padding_does_not_hide_is_found_and_named(leak, leaks, mode, kinds):
    status, results, _ = leak(leaks, mode, options=KEY)
    leaking = {(line, kind) for line, kind, verdict in findings(results) if verdict == "leaks"}
    assert status == 66
    assert leaking and leaking <= {(line_of(mode), kind) for kind in kinds}

    status, results, said = leak(leaks, mode, options=KEY, command="run")
    assert status == 0
    assert re.search(rf"violations .* NOT HIDDEN: .*leaks.cu:{line_of(mode)}\b", said)


@pytest.mark.parametrize(
    "mode", ["rounds", "sampled", "conflict-free", "host-overwritten", "host-other-word", "host-small-number"]
)
def test_a_constant_time_passes(leak, leaks, mode):
    status, results, _ = leak(leaks, mode)
    assert (status, results["leak"]["found"], results["leak"]["complete"]) == (0, False, True)


@pytest.mark.parametrize(
    ("mode", "secrets"),
    [
        ("rounds", {"keys": 40}),
        ("inSession", {"key": 32, "nonce": 4}),
        ("markedHere", {"mixed": 32}),
        ("lookUp", {"key": 128}),
    ],
)
def test_exactly_the_secret_is_varied(leak, leaks, mode, secrets):
    (kernel,) = leak(leaks, mode)[1]["leak"]["kernels"]
    assert {secret["name"]: secret["bytes"] for secret in kernel["secrets"]} == secrets


@pytest.mark.parametrize(
    ("mode", "reason"),
    [
        ("empty", "no launch reached its secret"),
        ("rare", "no repeat showed"),
        ("prefetched", "no repeat showed"),
        ("too-large", "it stops at"),
    ],
)
def test_what_cannot_be_tested_fails(leak, leaks, mode, reason):
    status, results, _ = leak(leaks, mode, options=KEY)
    assert status == (66 if mode == "too-large" else 70)
    assert reason in results["leak"]["kernels"][0]["reason"]


def test_a_secret_that_faults_when_random_is_not_passed(leak, leaks):
    status, results, _ = leak(leaks, "unmasked")
    assert status != 0
    assert results["leak"]["kernels"][0]["faulted"] >= 6


def test_the_way_out(leak, leaks):
    for mode in ("lookUp", "empty"):
        assert leak(leaks, mode, options=["--no-fail-on-leak"])[0] == 0
    assert leak(leaks, "lookUp", options=["--fail-on-leak"])[0] == 66


def test_a_repeat_that_does_not_end_is_stopped(leak, leaks):
    _, results, said = leak(leaks, "endless")
    assert results["leak"]["kernels"][0]["stopped"] > 0
    assert "did not end, and were stopped" in said


def test_a_range_past_the_limit_is_a_violation(leak, leaks):
    status, results, _ = leak(leaks, "too-large", options=KEY, command="run")
    (violation,) = results["violations"]
    assert (status, violation["kind"], violation["line"]) == (66, "uncovered-secret", line_of("lookUp"))

    # 64 KiB are 512 of this machine's blocks.
    counters = leak(leaks, "largest", options=KEY, command="run")[1]["counters"]
    assert counters["coalescing.secure.requests"] + counters["coalescing.secure.dummies"] == 512


def test_the_results_have_the_samples_that_the_plot_shows(leak, leaks):
    (kernel,) = leak(leaks, "lookUp", options=["--plot", "times.svg"])[1]["leak"]["kernels"]
    fixed, random = kernel["samples"]["fixed"], kernel["samples"]["random"]
    assert (len(fixed), len(random), len(set(fixed))) == (6, 6, 1)
    assert (kernel["random"]["least"], kernel["random"]["most"]) == (min(random), max(random))

    picture = xml.dom.minidom.parse("times.svg")
    assert "lookUp: leaks" in [text.firstChild.data for text in picture.getElementsByTagName("text")]

    # The bars are the shapes that the axes clip. The fixed secret's fill one bin, and the others add up to as much.
    bars = [path for path in picture.getElementsByTagName("path") if path.hasAttribute("clip-path")]
    heights = {}
    for bar in bars:
        ys = [float(y) for y in re.findall(r"[ML] \S+ (\S+)", bar.getAttribute("d"))]
        heights.setdefault(bar.getAttribute("style"), []).append(max(ys) - min(ys))
    fixed_bars, random_bars = heights.values()
    assert max(fixed_bars) == pytest.approx(sum(fixed_bars)) == pytest.approx(sum(random_bars))
    assert max(random_bars) < max(fixed_bars)


def test_the_results_outlive_a_plot_that_cannot_be_drawn(leak, leaks, monkeypatch):
    monkeypatch.setenv("PARAPET_PYTHON", "false")
    status, results, errors = leak(leaks, "lookUp", options=["--plot", "times.svg"])
    assert status == 2 and "It takes Python with matplotlib" in errors
    assert results["leak"]["found"] and not Path("times.svg").exists()


@pytest.mark.parametrize(("name", "kind"), [("sm4", "load"), ("modexp", "branch"), ("chacha20", None)])
def test_each_primitive_gets_its_verdict_at_its_lines(leak, build, name, kind):
    source = EXAMPLES / f"{name}.cu"
    expected = lines_with(source, "// Leaks.")
    warned = {int(line) for line in re.findall(r":(\d+):1: warning", compile_to(name, build, source))}
    assert warned == (set(expected) if kind == "branch" else set())

    status, results, _ = leak(f"./{name}")
    assert (status, findings(results)) == (66 if kind else 0, {(line, kind, "leaks") for line in expected})
    assert results["exit_status"] == 0
    assert leak(f"./{name}", options=KEY)[0] == (66 if kind == "branch" else 0)

    compile_to(name, build, source, "-fparapet=secrets-soft")
    status, results, _ = leak(f"./{name}")
    assert (status, findings(results)) == (0, set())
