"""The cycles of each step with ideal memory."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from workbench.cost.chunks import time_steps
from workbench.cost.disassembly import Step
from workbench.cost.pipelines.base import Pipeline
from workbench.cost.pipelines.hvx import HvxPipeline
from workbench.cost.pipelines.in_order import InOrderPipeline
from workbench.cost.pipelines.mca import McaPipeline
from workbench.cost.profile import Profile
from workbench.errors import TargetError
from workbench.targets.cores import AARCH64, Target
from workbench.targets.timing import Hvx, InOrder, Timing


@dataclass(frozen=True)
class Issue:
    """The arrays have a row for each step of the profile, summed over its executions."""

    profile: Profile
    pipeline: Pipeline
    cycles: np.ndarray
    stalls: np.ndarray  # Those of the cycles in which nothing issues.
    spills: np.ndarray  # Vector and scalar registers moved to or from the stack by steps that repeat.

    def work(self) -> dict[str, float]:
        """The cycles for which each resource is full, busiest first."""
        total: Counter[str] = Counter()
        for count, work in zip(self.profile.counts.tolist(), self.pipeline.work(), strict=True):
            for resource, cycles in work.items():
                total[resource] += count * cycles
        return dict(total.most_common())


def timing_of(target: Target) -> Timing:
    if target.model is None:
        raise TargetError(f"There is no cycle model for {target.name}. Code for it is timed.")
    return target.model


def pipeline_for(steps: list[Step], target: Target) -> Pipeline:
    core = timing_of(target).pipeline
    if isinstance(core, Hvx):
        return HvxPipeline(steps, core, target.hvx_bytes)
    if isinstance(core, InOrder):
        return InOrderPipeline(steps, core, target.arch == AARCH64)
    return McaPipeline(steps, core, target.arch)


def issue(profile: Profile, target: Target) -> Issue:
    pipeline, counts = pipeline_for(profile.steps, target), profile.counts[:, None]
    cycles, stalls = (time_steps(pipeline, profile.blocks, profile.sequence, len(counts)) * counts).T
    # A step that runs once and touches the stack is only saving the caller's registers.
    return Issue(profile, pipeline, cycles, stalls, np.array(pipeline.stack_accesses()) * counts * (counts > 1))
