"""FOLDER NAME: cuts FOLDER/ptx/NAME into small seeds, since fuzzers do badly on large ones."""

import re
import sys
from pathlib import Path

HEADING = ".version 8.8\n.target sm_80\n.address_size 64\n"
TABLE_HEADER_BYTES = 16
STATEMENTS = 12


def main(folder: Path, name: str) -> None:
    text = (folder / "ptx" / name).read_text()
    for number, table in enumerate(re.findall(r"__parapet\w+\[(\d+)\] = \{([\d, ]+)\}", text)):
        data = bytes(map(int, table[1].split(","))).ljust(int(table[0]), b"\0")
        (folder / "bounds-table" / f"{name}-{number}").write_bytes(data[TABLE_HEADER_BYTES:])

    registers = "".join(
        f".reg .{kind} %{prefix}<4>;\n"
        for kind, prefix in (("pred", "p"), ("b16", "rs"), ("b32", "r"), ("b64", "rd"))
    )
    statements = re.findall(r"^\s+([a-z][\w.:]+)\s([^;$(]*%[^;$(]*);", text, re.MULTILINE)
    distinct = list(dict(statements).items())
    for first in range(0, len(distinct), STATEMENTS):
        body = "".join(f"{opcode} {operands};\n" for opcode, operands in distinct[first : first + STATEMENTS])
        body = re.sub(r"(%[a-z]+)(\d+)", lambda match: f"{match[1]}{int(match[2]) % 4}", body)
        loads = "".join(f"ld.param.u64 %rd{index}, [a];\n" for index in range(4))
        kernel = f".entry k(.param .u64 a) {{\n{registers}{loads}{body}ret;\n}}\n"
        (folder / "ptx" / f"{name}-{first}").write_text(HEADING + kernel)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
