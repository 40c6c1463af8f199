"""What a pack function costs beside one call of its kernel, in packets counted by QEMU: python benchmarks/packing.py"""

import workbench as wb
from workbench import kernels
from workbench.execution.buffers import Buffer, Placement
from workbench.execution.harness.job import Called, Clock, Job
from workbench.execution.invocation import WORKSPACE_ALIGNMENT, program_of
from workbench.execution.runners.qemu import Qemu
from workbench.execution.samples import typical_operands
from workbench.execution.trace import count_packets

WORKLOADS = {
    "matmul 256×256×256": kernels.matmul(m=256, n=256, k=256),
    "dense 49×1000×320": kernels.dense(m=49, n=1000, k=320),
    "dense 1×1001×1023": kernels.dense(m=1, n=1001, k=1023),
    "conv2d 3×3, 32 to 64": kernels.conv2d(),
    "depthwise 3×3": kernels.depthwise(),
}


def pack_packets(code) -> int:
    job, operands, addresses = Job(), typical_operands(code.workload), []
    for name, data in (
        *((each.name, operands[each.name].tobytes()) for each in code.workload.weights),
        ("packed", b""),
    ):
        buffer = Buffer.place(job, name, len(data) or code.packed_bytes, WORKSPACE_ALIGNMENT, Placement())
        job.load(buffer.address, data)
        addresses.append(buffer.address)
    program = program_of(code)
    answer = job.call(program.symbols.index(f"{code.symbol}_pack"), addresses, "pack", Clock.PACKETS)
    return Called.parse(Qemu().execute(program, job)[answer]).ticks


if __name__ == "__main__":
    print(f"{'hexagon-v66':24}{'weights':>10}{'packed':>10}{'pack':>12}{'a byte':>8}{'calls':>8}")
    for name, workload in WORKLOADS.items():
        code = wb.variant(workload, "hexagon-v66").code
        size, packets = sum(each.nbytes for each in workload.weights), pack_packets(code)
        print(
            f"{name:24}{size:10,}{code.packed_bytes:10,}{packets:12,}{packets / size:8.2f}"
            f"{packets / count_packets(code):8.1f}"
        )
