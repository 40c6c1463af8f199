"""Code from elsewhere, as the text that a log keeps so that its row can be rebuilt."""

import base64
import json

from workbench.compiler.code import Code
from workbench.compiler.schedule import Schedule
from workbench.language.workload import Workload
from workbench.targets.cores import Target
from workbench.targets.paths import Path

ORIGIN = "external"  # Such a row never wins, so object code from a log runs only when its row is asked for.
_KEPT = ("symbol", "packed_bytes", "scratch_bytes")


def encode(code: Code) -> str:
    return json.dumps(
        {name: getattr(code, name) for name in _KEPT} | {"object": base64.b64encode(code.object).decode()}
    )


def decode(text: str, workload: Workload, target: Target, path: Path) -> Code:
    record = json.loads(text)
    kept = {name: record[name] for name in _KEPT}
    return Code(workload, target, path, Schedule(), object=base64.b64decode(record["object"]), **kept)
