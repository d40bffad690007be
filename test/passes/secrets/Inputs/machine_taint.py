"""Reads nvdisasm's listing, and prints each instruction whose time the first argument's data decides."""

import re
import sys

FIRST_ARGUMENT = "c[0x0][0x160]"
ACCESSES = ("LD", "ST", "ATOM", "RED")
TRANSFERS = ("BRA", "BRX", "EXIT", "CALL", "RET")


def registers(text, count=1):
    names = []
    for kind, number, wide in re.findall(r"\b(U?[RP])(\d+)(\.64)?", text):
        names += [f"{kind}{int(number) + i}" for i in range(2 if wide else 1 if "P" in kind else count)]
    return names


def step(state, guard, opcode, operands):
    """A register holds a set, which may have "pointer" and "secret". Returns whether this leaks."""

    def of(text):
        held = set().union(*(state.get(guard + name, state.get(name, ())) for name in registers(text)))
        return held | {"pointer"} if FIRST_ARGUMENT in text else held

    address = of("".join(re.findall(r"\[[^]]*]", ",".join(operands))))
    is_access, is_transfer = opcode.startswith(ACCESSES), opcode.startswith(TRANSFERS)
    if is_transfer:
        return "secret" in of(guard + ",".join(operands))

    results = 0 if opcode.startswith(("ST", "RED", "BSSY", "BSYNC", "NOP")) else 1
    while results < len(operands) - 1 and re.fullmatch(r"U?P[\dT]", operands[results]):
        results += 1
    results += opcode.startswith(("ATOM", "LOP3")) and operands[0].startswith("P")
    value = of(guard + "," + ",".join(operands[results:]))
    if is_access:
        value = {"secret"} if address or "local" in state and opcode.startswith("LDL") else set()
        if opcode.startswith("STL") and "secret" in of(operands[-1]):
            state["local"] = {"secret"}

    width = 4 if ".128" in opcode else 2 if ".64" in opcode or ".WIDE" in opcode else 1
    for name in registers(",".join(operands[:results]), width):
        # Under the same guard, a later instruction sees only the new value.
        for stale in [
            each for each in state if each.startswith("@") and name in registers(each.replace("R", " R"))
        ]:
            del state[stale]
        state[name] = value | (state.get(name, set()) if guard else set())
        if guard:
            state[guard + name] = value
    return is_access and "secret" in address | of(guard)


code, labels = [], {}
for line in sys.stdin:
    if label := re.match(r"(\.L\w+):", line):
        labels[label[1]] = len(code)
    elif parts := re.match(r"\s*/\*\w+\*/\s+(@\S+)?\s*([\w.]+)\s*(.*?)\s*;", line):
        code.append((parts[1] or "", parts[2], [each.strip() for each in parts[3].split(",")]))
assert code

states, work, leaking = {0: {}}, [0], set()
while work:
    index = work.pop()
    guard, opcode, operands = code[index]
    state = dict(states[index])
    if step(state, guard, opcode, operands):
        leaking.add(index)

    following = [labels[name] for name in re.findall(r"\.L\w+", operands[-1]) if opcode.startswith("BRA")]
    if guard or len(operands) > 1 or not opcode.startswith(("BRA", "EXIT")):
        following.append(index + 1)
    for target in following:
        known = states.get(target, {})
        names = {
            name
            for name in {*known, *state}
            if name[0] != "@" or (name in state and (name in known or not known))
        }
        merged = {name: known.get(name, set()) | state.get(name, set()) for name in names}
        if target < len(code) and states.get(target) != merged:
            states[target] = merged
            work.append(target)

for index in sorted(leaking):
    print(*code[index])
