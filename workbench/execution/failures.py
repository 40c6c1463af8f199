"""The ways in which running code can fail."""

from workbench.errors import WorkbenchError


class MissingTool(WorkbenchError):
    """A program that is not installed. No other variant would fare better."""


class DeviceError(WorkbenchError):
    """A device that cannot be reached or used. No other variant would fare better, so the run stops."""


class VariantFailure(WorkbenchError):
    """A fault of one variant. `status` is what its row in the log says."""

    status = "crash"


class LinkFailure(VariantFailure):
    status = "compile error"


class Crash(VariantFailure):
    status = "crash"


class DeepStack(VariantFailure):
    """More stack than the exported interface promises to use."""

    status = "compile error"


class Timeout(VariantFailure):
    status = "timeout"


class WrongResult(VariantFailure):
    status = "wrong result"
