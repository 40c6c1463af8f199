"""Users' names and text, made safe for C."""

import ctypes
import re
import unicodedata
import warnings

from workbench.errors import WorkbenchError

LONGEST = 100

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default delete do
    double dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
    requires restrict return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile
    wchar_t while xor xor_eq
"""
_TAKEN = "main std linux unix NULL stdint memcpy memset getauxval"  # By compilers, or by what the library itself uses.
_RESERVED = re.compile("|".join([*_KEYWORDS.split(), *_TAKEN.split(), r"u?int\w*_t|size_t"]))


class ExportError(WorkbenchError, ValueError):
    """A library that cannot be made or written."""


def is_c_name(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)) and len(name) <= LONGEST and not _RESERVED.fullmatch(name)


def spelled(text: str) -> str:
    """`text` in the characters of an identifier: accents dropped, and other scripts as code points."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    coded = "".join(f"u{ord(letter):04x}" if letter.isalnum() and not letter.isascii() else letter for letter in plain)
    return re.sub(r"\W+", "_", coded, flags=re.ASCII)[:LONGEST]


def c_name(own: str, chosen: str | None = None) -> str:
    """The name that the user has `chosen`, or else the nearest to `own` that C and C++ allow."""
    if chosen is None:
        name = spelled(own)
        return name if is_c_name(name) else f"kernel_{name.strip('_')}"[:LONGEST].rstrip("_")
    if not is_c_name(chosen):
        raise ExportError(
            f"{chosen!r} cannot name a C function. Use up to {LONGEST} ASCII letters, digits and underscores, "
            f"starting with a letter, and no word that C or C++ reserves: {c_name(chosen)!r} would do."
        )
    return chosen


def warn_of_shadowing(name: str) -> None:
    """The C library that Python runs on stands in for the target's."""
    if hasattr(ctypes.pythonapi, name):
        advice = "Programs that link this library would call the kernel in its place, so give it another name."
        warnings.warn(f"The C library has a function called {name} too. {advice}", stacklevel=2)


def comment(*lines: str) -> str:
    """A C comment that no text can end, nest or continue."""
    printable = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)
    safe = [re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)|(?<=\\)(?= *$)", "'", line) for line in printable]
    if len(safe) == 1:
        return f"/* {safe[0]} */"
    return "\n".join([f"/* {safe[0]}", *(f" * {line}".rstrip() for line in safe[1:]), " */"])
