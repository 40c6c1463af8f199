"""How a value relates to the vector axis."""

from workbench.language.graph import Node, axis, make

LANE = "x"  # How the name of every vector axis starts.

#: A member of a group that is multiplied by zero, and so may hold anything.
ANYTHING = make("opaque", (), ("anything", axis(LANE, 256).dtype, 0, 1))


def lane_axis(node: Node) -> Node | None:
    """The vector axis that `node` varies along, or None if it is the same in every lane."""
    return next((index for index in node.axes if index.attr[0][0] == LANE), None)


def is_uniform(node: Node) -> bool:
    return lane_axis(node) is None


def is_fixed(node: Node) -> bool:
    """Whether it is known before the call: made of weights, constants and indices alone."""
    return node.roles <= {"weights", "constant"}
