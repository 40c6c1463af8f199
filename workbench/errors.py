"""The errors that users are meant to see. Each message is a sentence that names the cause."""


class WorkbenchError(Exception):
    """Refused input, or a missing tool. The command line prints these without a traceback."""


class KernelError(WorkbenchError, ValueError):
    """A mistake in a kernel's definition."""


class OperandError(WorkbenchError, ValueError):
    """An array that does not fit the operand that it was given for."""


class TargetError(WorkbenchError, ValueError):
    """An unknown target, or a request that the target cannot serve."""


class ScheduleError(WorkbenchError, ValueError):
    """A schedule that does not apply to its workload."""
