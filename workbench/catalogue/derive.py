"""Rewrites intrinsics.csv from the facts in clang's header. Run `python -m workbench.catalogue.derive HEADER`."""

import argparse
import csv
import re
from dataclasses import asdict, fields
from pathlib import Path

from workbench.catalogue.records import DATA, Intrinsic

_ENTRY = re.compile(
    r"(?:#if __HVX_ARCH__ >= (?P<version>\d+)(?P<ieee> && defined __HVX_IEEE_FP__)? )?/\* =+ "
    r"Assembly Syntax: (?P<assembly>.+?) "
    r"C Intrinsic Prototype: (?P<result>\w+) (?P<name>\w+)\( ?(?P<parameters>.*?)\) "
    r"Instruction Type: (?:CVI_)?(?P<kind>\w+) Execution Slots: SLOT(?P<slots>\d+) =+ \*/ "
    r"#define (?P<macro>[^#/]+)"
)
_KINDS = {
    "void": "",
    "HVX_Vector": "vector",
    "HVX_VectorPair": "pair",
    "HVX_VectorPred": "predicate",
    "HVX_VectorPred*": "carry",
    "HVX_Vector*": "address",
    "Word32": "scalar",
    "Word64": "double",
}
_FIRST_HVX_VERSION = 60


def parse(header: str) -> list[Intrinsic]:
    text = " ".join(header.replace("\\\n", "").split())
    return [_intrinsic(entry) for entry in _ENTRY.finditer(text)]


def _intrinsic(entry: re.Match[str]) -> Intrinsic:
    # A Q6 name reads Q6_<result>_<operation>_<operands>_<options>, with a capital letter for each register.
    _, result_code, *rest = entry["name"].split("_")
    operand_codes = next((part for part in rest if part[0].isupper()), "")
    parameters = [parameter.split() for parameter in entry["parameters"].split(",") if parameter]
    lanes = re.findall(r"[A-Z]n?([a-z0-9]*)", operand_codes)
    # C holds predicates in vectors, so a macro whose result is one starts with a conversion.
    builtin = re.findall(r"__builtin_HEXAGON_(\w+)", entry["macro"])[entry["result"] == "HVX_VectorPred"]
    return Intrinsic(
        q6_name=entry["name"],
        llvm_name="llvm.hexagon." + builtin.replace("_", "."),
        assembly=entry["assembly"],
        result=_type(entry["result"], "", result_code[1:]),
        operands=tuple(_type(c_type, name, lane) for (c_type, name), lane in zip(parameters, lanes, strict=False)),
        instruction_class=entry["kind"],
        slots=entry["slots"],
        first_version=int(entry["version"] or _FIRST_HVX_VERSION),
        needs_ieee=bool(entry["ieee"]),
    )


def _type(c_type: str, parameter: str, lanes: str) -> str:
    if parameter.startswith("I"):
        return f"immediate.{parameter[1:]}"
    kind = _KINDS[c_type]
    return f"{kind}.{lanes}" if kind and lanes else kind


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("header", type=Path, help="include/hvx_hexagon_protos.h under `clang-22 -print-resource-dir`")
    intrinsics = parse(parser.parse_args().header.read_text())
    if not intrinsics:
        parser.error("that file describes no HVX intrinsic")
    with DATA.open("w", newline="") as file:
        writer = csv.DictWriter(file, [field.name for field in fields(Intrinsic)], lineterminator="\n")
        writer.writeheader()
        writer.writerows(asdict(item) | {"operands": " ".join(item.operands)} for item in intrinsics)


if __name__ == "__main__":
    main()
