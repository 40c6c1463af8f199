"""Population counts of wide lanes: count the bits of each narrow piece, add those counts, and widen last."""

from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.graph import Node, make


def expand_counts(roots: list[Node], isa: InstructionSet, widen_late: bool) -> list[Node]:
    piece = 8 if isa.within_lanes("popcount", 8) else 16
    most = ((1 << piece - (piece > 8)) - 1) // piece  # A 16-bit piece is widened as a signed one.
    counted: dict[Node, Node] = {}  # Each expanded count, and the pieces' counts that it widens.

    def widened(counts: list[Node], hi: int) -> Node:
        lane = counts[0].attr[2]
        total, bits = c.hold(c.add(*counts)), piece
        while bits < lane:
            total = make("pieces", (total,), ("pairs", bits, lane, 0, hi if 2 * bits == lane else (1 << lane) - 1))
            bits *= 2
        return total

    def rule(node: Node) -> Node:
        if is_fixed(node) or is_uniform(node):
            return node
        if node.op == "popcount" and piece < (lane := node.args[0].dtype.bits):
            if lane == 64:
                return c.add(*(rule(make("popcount", (half,))) for half in _halves(node.args[0])))
            every = sum(piece << shift for shift in range(0, lane, piece))
            counts = make("pieces", node.args, ("popcount", piece, lane, 0, every))
            counted[total := widened([counts], node.hi)] = counts
            return total
        if node.op != "linear" or not widen_late:
            return node
        terms, constant = c.terms_of(node)
        result = [(term, scale) for term, scale in terms if term not in counted]
        for kind in dict.fromkeys((scale, counted[term].attr[2]) for term, scale in terms if term in counted):
            alike = [term for term, scale in terms if term in counted and (scale, counted[term].attr[2]) == kind]
            parts = -(-len(alike) // most)
            for k in range(parts):
                chunk = alike[k * len(alike) // parts : (k + 1) * len(alike) // parts]
                result.append((widened([counted[term] for term in chunk], sum(term.hi for term in chunk)), kind[0]))
        return c.linear(result, constant)

    return c.rewrite(roots, rule)


def _halves(value: Node) -> tuple[Node, Node]:
    return c.mod(value, 1 << 32), c.floordiv(value, 1 << 32)
