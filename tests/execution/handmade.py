"""Small hand-written kernels, so that a test can put in exactly the fault that it wants found."""

import workbench as wb
from workbench.compiler import llvm
from workbench.compiler.code import Code
from workbench.targets.cores import find_target


@wb.kernel
def offset(n=37):
    x, bias = wb.input("x", (n,), "uint8"), wb.weights("bias", (1,), "uint8")
    return wb.compute((n,), lambda i: wb.cast(x[i] + bias[0], "uint8"))


def offset_code(
    target, n=37, extra="", count=None, status=0, operation="add i8 %value, %bias", result="%sum", path=None
):
    """`offset`, with the IR `extra` run first, over `count` elements."""
    target = find_target(target)
    path = path or target.paths[-1]
    ir = f"""
    define i32 @kernel_pack(ptr %weights, ptr %packed) #0 {{
      %bias = load i8, ptr %weights
      store i8 %bias, ptr %packed
      ret i32 0
    }}
    define i32 @kernel(ptr %x, ptr %packed, ptr %out, ptr %scratch) #0 {{
      {extra}
      br label %start
    start:
      %bias = load i8, ptr %packed
      br label %loop
    loop:
      %i = phi i32 [0, %start], [%next, %loop]
      %from = getelementptr i8, ptr %x, i32 %i
      %to = getelementptr i8, ptr %out, i32 %i
      %value = load i8, ptr %from
      %sum = {operation}
      store i8 {result}, ptr %to
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, {count or n}
      br i1 %more, label %loop, label %done
    done:
      ret i32 {status}
    }}
    declare i32 @missing()
    attributes #0 = {{ {llvm.function_attributes(target, path)} }}"""
    return Code(offset(n), target, path, wb.Schedule(), "kernel", 1, 8, llvm.compile_object(ir, target, path))
