"""What all the vector code of one stage is built with."""

from dataclasses import dataclass, field

from workbench.compiler.choices import Choices
from workbench.compiler.storage import Storage
from workbench.compiler.vector.packing import Packer
from workbench.compiler.vector.values import Values
from workbench.instructions.sets import InstructionSet


@dataclass(frozen=True)
class Context:
    isa: InstructionSet
    choices: Choices
    values: Values
    storage: Storage
    packer: Packer
    pipelines: bool  # Whether its loops will be software-pipelined.
    constants: set[bytes] = field(default_factory=set)  # Those that stay in registers.
