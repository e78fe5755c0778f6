"""16-lane SIMD vectors for compiled code, built on LLVM's portable vector instructions.

The loops in this package are too short for LLVM's auto-vectorizer. Vectors support arithmetic and comparison
operators; a scalar operand is cast to the vector's dtype and broadcast. An `index` is an integer or a tuple
of integers. There are no bounds checks, and the last axis of an array must be contiguous.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model
from numba.np.arrayobj import populate_array

LANES = 16
_CACHE_LINE_BYTES = 64
_I32 = ir.IntType(32)

type _Emitter = Callable[..., Any]


def pad_to_lanes(count: int) -> int:
    """Round `count` up to a multiple of LANES."""
    return count + -count % LANES


def allocate_aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Allocate zeros aligned to a cache line. A vector load that crosses a line takes twice as long."""
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE_BYTES)


class Vector(types.Type):
    """The Numba type of LANES values of `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: Vector) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, LANES))


def call_llvm_intrinsic(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    """Emit a call to `llvm.{name}`."""
    prototype = ir.FunctionType(return_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}"), arguments)


def emit_broadcast(builder: Any, scalar: Any) -> Any:
    """Emit a vector with `scalar` in every lane."""
    vector = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, LANES), None), scalar, _I32(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_I32, LANES), None))


def _mangle_name(name: str, vector_type: Any) -> str:
    return f"{name}.v{LANES}{vector_type.element.intrinsic_name}"


def _emit_round(builder: Any, vector: Any) -> Any:
    return call_llvm_intrinsic(builder, _mangle_name("rint", vector.type), vector.type, vector)


def _emit_cast(context: Any, builder: Any, value: Any, value_type: Any, dtype: Any) -> Any:
    """Convert a scalar or vector `value` to a vector of `dtype`. Float vectors are rounded to integers."""
    if not isinstance(value_type, Vector):
        return emit_broadcast(builder, context.cast(builder, value, value_type, dtype))
    target = context.get_value_type(Vector(dtype))
    if value_type.dtype == dtype:
        return value
    if isinstance(value_type.dtype, types.Integer):
        if isinstance(dtype, types.Integer):  # Only narrowing is supported.
            return builder.trunc(value, target)
        return (builder.sitofp if value_type.dtype.signed else builder.uitofp)(value, target)
    if isinstance(dtype, types.Integer):
        return builder.trunc(builder.fptosi(_emit_round(builder, value), ir.VectorType(_I32, LANES)), target)
    return (builder.fpext if dtype.bitwidth > value_type.dtype.bitwidth else builder.fptrunc)(value, target)


def _build_binary_operation(emit: _Emitter, result_dtype: Any = None) -> tuple[Callable[..., Any], _Emitter]:
    """Return the typing and lowering functions of an operation on a vector and a vector or scalar."""

    def find_dtype(operand_types: Any) -> Any:
        return next((operand.dtype for operand in operand_types if isinstance(operand, Vector)), None)

    def infer_signature(*operand_types: Any) -> Any:
        dtype = find_dtype(operand_types)
        return None if dtype is None else Vector(result_dtype or dtype)(*operand_types)

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        dtype, operands = find_dtype(signature.args), zip(arguments, signature.args)
        return emit(builder, *(_emit_cast(context, builder, *operand, dtype) for operand in operands))

    return infer_signature, emit_code


def _overload_operators(operators: list[Any], emit: _Emitter, result_dtype: Any = None) -> None:
    infer_signature, emit_code = _build_binary_operation(emit, result_dtype)

    class Template(AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            return infer_signature(*arguments)

    for function in operators:
        infer_global(function)(Template)
        for operand_types in ((Vector, types.Any), (types.Number, Vector)):
            lower_builtin(function, *operand_types)(emit_code)


def _dispatch_on_dtype(emit_float: _Emitter, emit_integer: _Emitter) -> _Emitter:
    return lambda builder, left, right: (emit_integer if _is_integer(left) else emit_float)(
        builder, left, right
    )


def _is_integer(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


_overload_operators([operator.add, operator.iadd], _dispatch_on_dtype(ir.IRBuilder.fadd, ir.IRBuilder.add))
_overload_operators([operator.sub, operator.isub], _dispatch_on_dtype(ir.IRBuilder.fsub, ir.IRBuilder.sub))
_overload_operators([operator.mul, operator.imul], _dispatch_on_dtype(ir.IRBuilder.fmul, ir.IRBuilder.mul))
_overload_operators([operator.rshift], ir.IRBuilder.ashr)
_overload_operators([operator.truediv], ir.IRBuilder.fdiv)
_overload_operators([operator.gt], lambda builder, a, b: builder.fcmp_ordered(">", a, b), types.boolean)
_overload_operators([operator.ge], lambda builder, a, b: builder.fcmp_ordered(">=", a, b), types.boolean)


def _emit_max(builder: Any, left: Any, right: Any) -> Any:
    compare = builder.icmp_signed if _is_integer(left) else builder.fcmp_ordered
    return builder.select(compare(">", left, right), left, right)


def _emit_min(builder: Any, left: Any, right: Any) -> Any:
    compare = builder.icmp_signed if _is_integer(left) else builder.fcmp_ordered
    return builder.select(compare("<", left, right), left, right)


def define_elementwise(emit: _Emitter) -> Any:
    """Define an intrinsic on a vector and a vector or scalar, whose LLVM IR comes from `emit`."""
    infer_signature, emit_code = _build_binary_operation(emit)
    return intrinsic(lambda context, left, right: (infer_signature(left, right), emit_code))


def emit_shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_I32, len(lanes)), [*lanes]))


def _define_reduction(emit: _Emitter) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (vector,) = arguments
        while (half := vector.type.count // 2) > 0:
            halves = [emit_shuffle(builder, vector, range(start, start + half)) for start in (0, half)]
            vector = emit(builder, *halves)
        return builder.extract_element(vector, _I32(0))

    return intrinsic(lambda context, vector: (vector.dtype(vector), emit_code))


def _define_shuffle(lanes: list[int]) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_shuffle(builder, arguments[0], lanes)

    return intrinsic(lambda context, vector: (vector(vector), emit_code))


def _define_cast(dtype: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_cast(context, builder, arguments[0], signature.args[0], dtype)

    return intrinsic(lambda context, value: (Vector(dtype)(value), emit_code))


maximum, minimum = define_elementwise(_emit_max), define_elementwise(_emit_min)
reduce_sum, reduce_max = _define_reduction(ir.IRBuilder.fadd), _define_reduction(_emit_max)
duplicate_low_lanes = _define_shuffle([lane // 2 for lane in range(LANES)])  # 0, 0, 1, 1, 2, 2...
duplicate_even_lanes = _define_shuffle([lane & -2 for lane in range(LANES)])  # 0, 0, 2, 2, 4, 4...
# These convert a vector, or broadcast a scalar.
to_float32, to_float64 = _define_cast(types.float32), _define_cast(types.float64)


def emit_pointer(context: Any, builder: Any, signature: Any, arguments: Any, pointee_type: Any) -> Any:
    """Emit a pointer to `array[index]`, where `arguments` starts with the array and the index."""
    (array_type, index_type), (array, index) = signature.args[:2], arguments[:2]
    is_tuple = isinstance(index_type, types.BaseTuple)
    components = zip(cgutils.unpack_tuple(builder, index), index_type) if is_tuple else [(index, index_type)]
    array = context.make_array(array_type)(context, builder, array)
    indices = [context.cast(builder, *component, types.intp) for component in components]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(pointer, pointee_type.as_pointer())


def _emit_row_mask(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit a mask of the lanes at `array[..., column]` that are within the row."""
    shape = context.make_array(signature.args[0])(context, builder, arguments[0]).shape
    width, column = (cgutils.unpack_tuple(builder, values)[-1] for values in (shape, arguments[1]))
    remaining = emit_broadcast(builder, builder.trunc(builder.sub(width, column), _I32))
    return builder.icmp_signed("<", ir.Constant(remaining.type, [*range(LANES)]), remaining)


@intrinsic
def load(context: Any, array: Any, index: Any) -> Any:
    """Load LANES elements starting at `array[index]`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_type = context.get_value_type(signature.return_type)
        pointer = emit_pointer(context, builder, signature, arguments, vector_type)
        return builder.load(pointer, align=1, typ=vector_type)

    return Vector(array.dtype)(array, index), emit_code


@intrinsic
def load_masked(context: Any, array: Any, index: Any, fill_value: Any) -> Any:
    """Load a vector from `array[index]`, with `fill_value` in the lanes past the end of the row."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fill = _emit_cast(context, builder, arguments[2], fill_value, array.dtype)
        pointer = emit_pointer(context, builder, signature, arguments, fill.type)
        mask = _emit_row_mask(context, builder, signature, arguments)
        name = _mangle_name("masked.load", fill.type) + ".p0"
        return call_llvm_intrinsic(builder, name, fill.type, pointer, _I32(1), mask, fill)

    return Vector(array.dtype)(array, index, fill_value), emit_code


@intrinsic
def store(context: Any, array: Any, index: Any, value: Any) -> Any:
    """Store `value` at `array[index]`, cast to the array's dtype. It must be within that dtype's range."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _emit_cast(context, builder, arguments[2], value, array.dtype)
        builder.store(vector, emit_pointer(context, builder, signature, arguments, vector.type), align=1)

    return types.void(array, index, value), emit_code


@intrinsic
def store_masked(context: Any, array: Any, index: Any, value: Any) -> Any:
    """Store `value` at `array[index]` like `store`, omitting the lanes past the end of the row."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _emit_cast(context, builder, arguments[2], value, array.dtype)
        pointer = emit_pointer(context, builder, signature, arguments, vector.type)
        mask = _emit_row_mask(context, builder, signature, arguments)
        # On AMD processors a masked store is many times slower than an unmasked store.
        with builder.if_else(builder.extract_element(mask, _I32(LANES - 1))) as (if_full, if_partial):
            with if_full:
                builder.store(vector, pointer, align=1)
            with if_partial:
                name = _mangle_name("masked.store", vector.type) + ".p0"
                call_llvm_intrinsic(builder, name, ir.VoidType(), vector, pointer, _I32(1), mask)

    return types.void(array, index, value), emit_code


@intrinsic
def copy_elements(context: Any, array: Any, index: Any, source: Any, source_index: Any, count: Any) -> Any:
    """Copy `count` elements from `source[source_index]` to `array[index]`. A constant `count` is inlined."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers = [
            emit_pointer(context, builder, types.void(*signature.args[i:]), arguments[i:], cgutils.int8_t)
            for i in (0, 2)
        ]
        cgutils.raw_memcpy(builder, *pointers, arguments[4], array.dtype.bitwidth // 8)

    return types.void(array, index, source, source_index, types.intp), emit_code


@intrinsic
def prefetch(context: Any, array: Any, index: Any) -> Any:
    """Prefetch `array[index]` into the L2 cache. `index` may be out of bounds."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = emit_pointer(context, builder, signature, arguments, cgutils.int8_t)
        call_llvm_intrinsic(builder, "prefetch.p0", ir.VoidType(), pointer, _I32(0), _I32(2), _I32(1))

    return types.void(array, index), emit_code


@intrinsic
def full_like(context: Any, array: Any, value: Any) -> Any:
    """Broadcast the scalar `value` to a vector with the dtype of `array`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_cast(context, builder, arguments[1], value, array.dtype)

    return Vector(array.dtype)(array, value), emit_code


@intrinsic
def where(context: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Select lanes by `mask` from the vector `if_true` and the vector or scalar `if_false`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        false_vector = _emit_cast(context, builder, arguments[2], if_false, if_true.dtype)
        return builder.select(arguments[0], arguments[1], false_vector)

    return if_true(mask, if_true, if_false), emit_code


@intrinsic
def to_bitmask(context: Any, mask: Any) -> Any:
    """Pack the boolean vector `mask` into an integer, with lane 0 as the least significant bit."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(LANES)), cgutils.intp_t)

    return types.intp(mask), emit_code


@intrinsic
def find_first_set(context: Any, bitmask: Any) -> Any:
    """Return the zero-based index of the lowest set bit of `bitmask`, which must be nonzero."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.intp(types.intp), emit_code


@intrinsic
def exp(context: Any, vector: Any) -> Any:
    """Approximate exp(`vector`), to 1e-5 within ±87 in float32 and to 1e-13 within ±700 in float64."""
    bit_width = vector.dtype.bitwidth
    degree, mantissa_bits, bias = (5, 23, 127) if bit_width == 32 else (11, 52, 1023)

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (x,) = arguments
        float_type, integer_type = x.type, ir.VectorType(ir.IntType(bit_width), LANES)
        # Range reduction: exp(x) = 2**exponent * exp(remainder), with a Taylor series for the second factor.
        exponent = _emit_round(builder, builder.fmul(x, float_type(1 / math.log(2))))
        remainder = builder.fsub(x, builder.fmul(exponent, float_type(math.log(2))))
        series = float_type(1 / math.factorial(degree))
        for power in reversed(range(degree)):
            series = builder.fadd(builder.fmul(series, remainder), float_type(1 / math.factorial(power)))
        exponent = builder.sext(builder.fptosi(exponent, ir.VectorType(_I32, LANES)), integer_type)
        scale = builder.shl(builder.add(exponent, integer_type(bias)), integer_type(mantissa_bits))
        return builder.fmul(series, builder.bitcast(scale, float_type))

    return vector(vector), emit_code


@intrinsic
def allocate_zeros(context: Any, shape: Any, dtype: Any) -> Any:
    """Allocate zeros aligned to a cache line in compiled code. Compiles much faster than `np.zeros`."""
    array_type = types.Array(dtype.dtype, len(shape), "C")

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        dimensions = zip(cgutils.unpack_tuple(builder, arguments[0]), shape)
        sizes = [context.cast(builder, *dimension, types.intp) for dimension in dimensions]
        item_type = context.get_data_type(array_type.dtype)
        strides = [cgutils.intp_t(context.get_abi_sizeof(item_type))]
        for size in reversed(sizes):
            strides.insert(0, builder.mul(strides[0], size))
        memory = context.nrt.meminfo_alloc_aligned(builder, strides[0], _CACHE_LINE_BYTES)
        data = context.nrt.meminfo_data(builder, memory)
        cgutils.memset(builder, data, strides[0], 0)
        array = context.make_array(array_type)(context, builder)
        data = builder.bitcast(data, item_type.as_pointer())
        populate_array(array, data, sizes, strides[1:], strides[-1], memory)
        return array._getvalue()

    return array_type(shape, dtype), emit_code
