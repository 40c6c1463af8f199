"""The plain expansion of each operation into generic LLVM IR, on scalars or on vectors."""

from collections.abc import Mapping

from workbench.compiler.emit.text import Function, Type, Typed, literal
from workbench.language import canonical as c
from workbench.language.dtypes import DType
from workbench.language.graph import Node

_FLOAT_OPS = {"add": "fadd contract", "sub": "fsub contract", "mul": "fmul contract", "div": "fdiv"}
_FLOAT_TESTS = {"lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq"}
_WRAPPING = {"mul", "and", "or", "xor"}


class Arithmetic:
    """Asked for an integer in `bits` bits, it gives the value modulo 2**bits, so wrapping sums stay narrow."""

    def __init__(
        self, function: Function, lanes: int, least_bits: int, given: Mapping[Node, Typed] | None = None
    ) -> None:
        self.f, self.lanes, self.least_bits = function, lanes, least_bits
        self.given = dict(given or {})  # Leaves, each in a type that holds it or whose low bits are all that count.
        self._known: dict[tuple[Node, int], Typed] = {}

    def value(self, node: Node, bits: int) -> Typed:
        if (node, bits) not in self._known:
            self._known[node, bits] = self._expand(node, bits)
        return self._known[node, bits]

    def _expand(self, node: Node, bits: int) -> Typed:
        f, op, args = self.f, node.op, node.args
        if op == "const":
            return literal(Type(bits, self.lanes, node.is_float), node.attr)
        if op == "hold":
            return self.value(args[0], bits)
        if op == "where":
            return f.select(self.test(args[0]), self.value(args[1], bits), self.value(args[2], bits))
        if op == "linear":
            return self._sum(node, bits)
        if op in _WRAPPING and not node.is_float:
            return f.binary(op, self.value(args[0], bits), self.value(args[1], bits))
        if op == "shl" and args[1].hi < bits:
            return f.binary("shl", self.value(args[0], bits), self.value(args[1], bits))
        if op == "mod" and (mask := _mask(args[1])) is not None:
            return f.binary("and", self.value(args[0], bits), mask)
        exact = self.given[node] if node in self.given else self._exact(node)
        return exact if node.is_float else f.resize(exact, bits, node.lo < 0)

    def test(self, node: Node) -> Typed:
        """Whether `node` is not zero."""
        if node.op in _FLOAT_TESTS and node.args[0].is_float:
            return self.f.compare(_FLOAT_TESTS[node.op], *(self.value(arg, 32) for arg in node.args))
        if node.op in _FLOAT_TESTS:
            (a, b), sign = self._alike(*node.args)
            return self.f.compare("icmp eq" if node.op == "eq" else f"icmp {sign}{node.op}", a, b)
        return self.f.compare("icmp ne", self._alike(node)[0][0], 0)

    def _width(self, *nodes: Node) -> tuple[int, str]:
        """The fewest bits that hold all of `nodes`, and "u" or "s" for how to read them."""
        for bits in (8, 16, 32):
            for kind in ("int", "uint") if bits >= self.least_bits else ():
                if all(node.fits(DType(kind, bits)) for node in nodes):
                    return bits, "u" if all(node.lo >= 0 for node in nodes) else "s"
        return 64, "u" if all(node.lo >= 0 for node in nodes) else "s"

    def _alike(self, *nodes: Node) -> tuple[list[Typed], str]:
        bits, sign = self._width(*nodes)
        return [self.value(node, bits) for node in nodes], sign

    def _sum(self, node: Node, bits: int) -> Typed:
        terms, constant = c.terms_of(node)
        total = None
        for term, scale in sorted(terms, key=lambda item: item[1] < 0):
            value = self.value(term, bits)
            factor = abs(scale) if total else scale
            value = value if factor == 1 else self.f.binary("mul", value, factor)
            total = self.f.binary("add" if scale > 0 else "sub", total, value) if total else value
        assert total
        return self.f.binary("add", total, constant) if constant else total

    def _intrinsic(self, name: str, *args: Typed) -> Typed:
        return self.f.call(f"llvm.{name}", args[0].type, *args)

    def _exact(self, node: Node) -> Typed:
        """`node` in any type that holds it."""
        f, op, args = self.f, node.op, node.args
        if node.is_float:
            return self._float(node)
        match op:
            case "lt" | "le" | "eq":
                return self.test(node)
            case "min" | "max":
                values, sign = self._alike(*args)
                return self._intrinsic(sign + op, *values)
            case "abs":
                return self._intrinsic("abs", self._alike(args[0])[0][0], literal(Type(1), 0))
            case "popcount":
                return self._intrinsic("ctpop", self._alike(args[0])[0][0])
            case "cast":
                return f.resize(self.value(args[0], max(node.attr.bits, self.least_bits)), node.attr.bits, False)
            case "shl":  # LLVM leaves a longer shift undefined. As the result fits, only zero is ever shifted so far.
                return f.binary("shl", self.value(args[0], 64), self.value(c.minimum(args[1], 63), 64))
            case "shr":
                return self._shift_right(*args)
            case "floordiv":
                return self._divide(*args)
            case "mod":
                return self.value(c.sub(args[0], c.mul(c.floordiv(*args), args[1])), self._width(node)[0])
            case "round":
                return self._round(self.value(args[0], 32), node.attr)
        raise AssertionError(f"{op} has no plain expansion")

    def _shift_right(self, a: Node, count: Node) -> Typed:
        bits, sign = self._width(a)
        if count.hi >= bits:  # LLVM leaves a longer shift undefined, so read the value as signed and stop at the sign.
            bits, sign = self._width(a, c.node_of(-1))[0], "s"
            count = c.minimum(count, bits - 1)
        return self.f.binary("ashr" if sign == "s" else "lshr", self.value(a, bits), self.value(count, bits))

    def _divide(self, a: Node, divisor: Node) -> Typed:
        if (mask := _mask(divisor)) is not None:
            return self._shift_right(a, c.node_of(mask.bit_length()))
        (top, bottom), sign = self._alike(a, divisor)
        if sign == "u":
            return self._unsigned_divide(top, bottom, divisor)
        flip = self.f.binary("ashr", top, top.type.bits - 1)  # For negative a, a // d is ~(~a // d).
        return self.f.binary("xor", self._unsigned_divide(self.f.binary("xor", top, flip), bottom, divisor), flip)

    def _unsigned_divide(self, top: Typed, bottom: Typed, divisor: Node) -> Typed:
        return self.f.binary("udiv", top, bottom)

    def _float(self, node: Node) -> Typed:
        if node.op == "float":
            (value,), sign = self._alike(node.args[0])
            if value.type.bits > self.f.index.bits:
                return self._wide_float(value)
            return self.f.convert(f"{sign}itofp", value, Type(32, self.lanes, True))
        values = [self.value(arg, 32) for arg in node.args]
        if node.op in _FLOAT_OPS:
            return self.f.binary(_FLOAT_OPS[node.op], *values)
        return self._intrinsic({"abs": "fabs", "min": "minimum", "max": "maximum"}[node.op], *values)

    def _wide_float(self, value: Typed) -> Typed:
        """Without a library call. Bits that a double would lose become one sticky bit, so it rounds only once."""
        f, double = self.f, Type(64, self.lanes, True)
        sticky = f.binary("and", f.binary("or", value, f.binary("add", f.binary("and", value, 2047), 2047)), ~2047)
        value = f.select(f.compare("icmp ult", f.binary("add", value, 1 << 53), 1 << 54), value, sticky)
        high = f.convert("sitofp", f.resize(f.binary("ashr", value, 32), 32, False), double)
        low = f.convert("uitofp", f.resize(value, 32, False), double)
        whole = f.binary("fadd", f.binary("fmul", high, literal(double, 2.0**32)), low)
        return f.convert("fptrunc", whole, Type(32, self.lanes, True))

    def _round(self, value: Typed, dtype: DType) -> Typed:
        f, kind = self.f, value.type
        if dtype.bits < 32:
            # Adding 1.5 * 2**23 leaves the rounded integer in the low bits.
            value = f.select(f.compare("fcmp ord", value, value), value, literal(kind, 0.0))
            for predicate, limit in (("fcmp olt", literal(kind, dtype.lo)), ("fcmp ogt", literal(kind, dtype.hi))):
                value = f.select(f.compare(predicate, value, limit), limit, value)
            biased = f.convert("bitcast", f.binary("fadd", value, literal(kind, 1.5 * 2**23)), kind.resized(32))
            return f.binary("sub", biased, 0x4B400000)
        # Adding and removing 2**23 rounds without a library call, and larger floats are whole already.
        size = self._intrinsic("fabs", value)
        whole = f.binary("fsub", f.binary("fadd", size, literal(kind, 2.0**23)), literal(kind, 2.0**23))
        nearest = f.select(f.compare("fcmp olt", size, literal(kind, 2.0**23)), whole, size)
        name = f"llvm.fpto{'s' if dtype.signed else 'u'}i.sat"
        return f.call(name, kind.resized(32), self._intrinsic("copysign", nearest, value))


def _mask(divisor: Node) -> int | None:
    """One less than a divisor that is a constant power of two."""
    return divisor.attr - 1 if c.is_power_of_two(divisor) else None
