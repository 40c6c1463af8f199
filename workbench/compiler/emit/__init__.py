"""Writes LLVM IR. It is built as text, which LLVM parses far faster than Python can build objects."""
