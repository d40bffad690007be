"""Writes a record of what this machine's NVIDIA GPU does with Parapet's microbenchmarks, workloads and twins.

It installs nothing. It needs Python, nvcc and the driver, and uses ncu and compute-sanitizer if they are
there. The exit status is 1 if the record lacks a measurement, and 2 if there is no record."""

import argparse
import datetime
import re
import sys
from pathlib import Path

from .commands import Deadline, NotMeasured
from .gpu import Gpu
from .measurements import PARTS
from .programs import build_beforehand, select
from .real_card import RealCard
from .record import RECORDS
from .recording import make_record
from .simulated_card import SimulatedCard

# Writing the record and killing a last command must fit into eight minutes too.
SECONDS = 8 * 60 - 5


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is no regular expression: {error}") from None


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev card", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}; all by default"
    )
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--prepare",
        action="store_true",
        help="only make the builds that need Clang, which you then take to the card's machine",
    )
    parser.add_argument(
        "--simulate", metavar="MACHINE", help="measure Parapet with this machine, and no card"
    )
    parser.add_argument("--output", type=Path, help="a new folder; by default, one in bench/card/records")
    parser.add_argument(
        "--seconds", type=float, default=SECONDS, help="the time allowed; eight minutes by default"
    )
    parser.add_argument(
        "--only",
        type=pattern,
        default="",
        help="a regular expression for microbenchmarks/GROUP, workloads/NAME and twins/FILE/CASE",
    )
    return parser


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")
    selection = select(args.only)
    if not (selection.groups or selection.workloads or selection.twins):
        parser.error("--only matches no program")
    if args.simulate and not args.output:
        parser.error("--simulate needs --output, since bench/card/records is for real cards")

    programs = args.build.absolute() / "card"
    if args.prepare:
        build_beforehand(programs, args.build / "bin/parapet-cc", selection)
        print(f"card: take {programs} to the same place in the checkout on the card's machine")
        return 0

    deadline = Deadline.after(args.seconds)
    gpu: Gpu = (
        SimulatedCard(args.build / "bin/parapet", args.simulate, deadline)
        if args.simulate
        else RealCard(deadline)
    )
    name = re.sub(r"\W+", "-", gpu.name.lower().removeprefix("nvidia "))
    folder = args.output or RECORDS / f"{name}-{datetime.date.today()}"
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        parser.error(f"{folder} is not empty: name another with --output")

    record = make_record(gpu, programs, selection, args.parts or list(PARTS), folder, deadline)
    for reason, absent in record.missing.items():
        others = f", and {len(absent) - 1} more," if len(absent) > 1 else ""
        print(f"card: the record lacks {absent[0]}{others} because {reason}")
    print(f"card: the record of {gpu.name} is in {folder}")
    return 1 if record.missing else 0


try:
    sys.exit(main())
except (NotMeasured, OSError) as reason:
    print(f"card: there is no record, because {reason}", file=sys.stderr)
    sys.exit(2)
