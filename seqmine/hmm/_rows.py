"""Operations on rows of hidden states, for use in kernels, written as LLVM vector instructions.

A row is a pointer to `width` doubles, a multiple of `LANES`. Rows are too short for the compiler
to vectorise loops over them, and it never keeps a block of a matrix product in registers.
LLVM splits these vectors to fit whatever processor it compiles for.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

LANES = 4
# A product takes as many columns at once as it can. Eight registers of sums hide the latency.
_BLOCKS = (32, 8, LANES)
_FUSED = ("contract",)

Formula = Callable[[Any, Any, Any, Any], Any]


def _vector(lanes: int) -> Any:
    return ir.VectorType(ir.DoubleType(), lanes)


def _address(builder: Any, row: Any, at: Any, lanes: int) -> Any:
    return builder.bitcast(builder.gep(row, [at]), _vector(lanes).as_pointer())


def _load(builder: Any, row: Any, at: Any, lanes: int) -> Any:
    return builder.load(_address(builder, row, at, lanes), align=8)


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(_vector(lanes)(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, lanes)(None))


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=_FUSED), c, flags=_FUSED)


def _add_maximum(builder: Any, a: Any, b: Any, c: Any) -> Any:
    total = builder.fadd(a, b)
    return builder.select(builder.fcmp_ordered(">", total, c), total, c)


def _row(_: Any, matrix: Any, index: Any) -> Any:
    """A row of a C-contiguous matrix."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        width = builder.extract_value(array.shape, 1)
        return builder.gep(array.data, [builder.mul(arguments[1], width)])

    return types.CPointer(types.float64)(matrix, types.intp), generate


def _prefetch(_: Any, row: Any) -> Any:
    """Start to load a row into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        form = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], form)
        options = map(cgutils.int32_t, (0, 3, 1))  # for reading, into all levels, as data
        builder.call(function, [builder.bitcast(arguments[0], cgutils.voidptr_t), *options])

    return types.void(row), generate


def _product(formula: Formula, neutral: float) -> Any:
    """The intrinsic that folds `formula(x[i], matrix[i, j], so far)` over i < n into out[j]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        x, n, matrix, out, width = arguments
        done = width.type(0)
        for lanes in _BLOCKS:
            stop = builder.and_(width, width.type(-lanes))
            sums = cgutils.alloca_once(builder, _vector(lanes))
            with cgutils.for_range_slice(builder, done, stop, width.type(lanes)) as (j, _):
                builder.store(_vector(lanes)([neutral] * lanes), sums)
                with cgutils.for_range(builder, n) as loop:
                    weight = _splat(builder, builder.load(builder.gep(x, [loop.index])), lanes)
                    at = builder.add(builder.mul(loop.index, width), j)
                    block = _load(builder, matrix, at, lanes)
                    builder.store(formula(builder, weight, block, builder.load(sums)), sums)
                builder.store(builder.load(sums), _address(builder, out, j, lanes), align=8)
            done = stop

    def product(_: Any, x: Any, n: Any, matrix: Any, out: Any, width: Any) -> Any:
        return types.void(x, types.intp, matrix, out, types.intp), generate

    return intrinsic(product)


def _elementwise(formula: Formula) -> Any:
    """The intrinsic that sets out[j] = formula(a[j], b[j], out[j]), and returns the sum of out."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, out, width = arguments
        sums = cgutils.alloca_once_value(builder, _vector(LANES)(None))
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(LANES)) as (j, _):
            values = formula(builder, *(_load(builder, each, j, LANES) for each in (a, b, out)))
            builder.store(values, _address(builder, out, j, LANES), align=8)
            builder.store(builder.fadd(builder.load(sums), values), sums)
        lane = [builder.extract_element(builder.load(sums), width.type(i)) for i in range(LANES)]
        return builder.fadd(builder.fadd(*lane[:2]), builder.fadd(*lane[2:]))

    def elementwise(_: Any, a: Any, b: Any, out: Any, width: Any) -> Any:
        return types.float64(a, b, out, types.intp), generate

    return intrinsic(elementwise)


row = intrinsic(_row)
prefetch = intrinsic(_prefetch)
product = _product(_multiply_add, 0.0)
max_plus_product = _product(_add_maximum, float("-inf"))
add = _elementwise(lambda builder, a, b, _: builder.fadd(a, b))
multiply = _elementwise(lambda builder, a, b, _: builder.fmul(a, b))
multiply_add = _elementwise(_multiply_add)
