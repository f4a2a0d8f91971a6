"""Vectors of a fixed number of lanes, for loops that the compiler would not keep in registers by itself.

LLVM maps each to as many registers as it takes, of whatever size the processor has. A comparison gives lanes
of all ones or all zeros. numba's disk cache does not see edits here, so clear it after making one.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from foldwise.arrays import Array

_LINE_BYTES = 64
INT32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"lanes({element}, {count})")


register_model(Lanes)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), kind.count)
    )
)


def aligned(cells: int, dtype: Any = np.uint16) -> Array:
    """Room that starts on a cache line, so that no vector straddles two."""
    size = cells * np.dtype(dtype).itemsize
    room = np.empty(size + _LINE_BYTES, np.uint8)
    return room[-room.ctypes.data % _LINE_BYTES :][:size].view(dtype)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Lanes) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    size = ir.IntType(64)(kind.count)
    first = builder.gep(array.data, [builder.mul(arguments[1], size)])
    return builder.bitcast(first, context.get_value_type(kind).as_pointer())


def loader(count: int) -> Any:
    """`load(array, place)`, where `place` counts whole vectors of `count` cells from the array's start."""

    def load(_: Any, array: Any, place: Any) -> Any:
        kind = Lanes(array.dtype, count)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, signature, arguments, kind), align=1)

        return kind(array, types.int64), generate

    return intrinsic(load)


def repeater(count: int, element: Any = None) -> Any:
    """`repeated(number)`, which puts it in each of `count` lanes, as an `element` if that is given."""

    def repeated(_: Any, number: Any) -> Any:
        kind = Lanes(element or number, count)

        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            one = builder.insert_element(context.get_value_type(kind)(None), arguments[0], INT32(0))
            return builder.shuffle_vector(one, one, ir.VectorType(INT32, count)(None))

        return kind(kind.element), generate

    return intrinsic(repeated)


def _store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, lanes), align=1)

    return types.none(array, types.int64, Lanes(array.dtype, lanes.count)), generate


def _where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(
            builder.trunc(arguments[0], ir.VectorType(ir.IntType(1), mask.count)), *arguments[1:]
        )

    return chosen(mask, chosen, chosen), generate


def _from_quarters(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Floats from the four 16-bit parts that each has in memory."""
    kind, count = Lanes(types.float64, a.count), a.count

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def zipped(first: Any, second: Any, bits: int) -> Any:
            order = [place + half for place in range(count) for half in (0, count)]
            both = builder.shuffle_vector(first, second, ir.VectorType(INT32, 2 * count)(order))
            return builder.bitcast(both, ir.VectorType(ir.IntType(2 * bits), count))

        low, high = (zipped(arguments[at], arguments[at + 1], 16) for at in (0, 2))
        whole = zipped(low, high, 32)
        return builder.bitcast(whole, context.get_value_type(kind))

    return kind(a, a, a, a), generate


def _first_zero(_: Any, lanes: Any) -> Any:
    """The place of each lane's lowest bit that is not set."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector, flag = arguments[0].type, ir.IntType(1)
        name, takes = f"llvm.cttz.v{lanes.count}{vector.element}", ir.FunctionType(vector, [vector, flag])
        function = cgutils.get_or_insert_function(builder.module, takes, name)
        return builder.call(function, [builder.not_(arguments[0]), flag(0)])

    return lanes(lanes), generate


def _elementwise(build: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda _context, builder, _signature, pair: build(builder, *pair)

    return intrinsic(typed)


def _comparison(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.sext(builder.icmp_unsigned(symbol, a, b), a.type)


def _define(symbol: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    apply = _elementwise(build)
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Lanes) and a == b else None)


store: Any = intrinsic(_store)
where: Any = intrinsic(_where)
from_quarters: Any = intrinsic(_from_quarters)
first_zero: Any = intrinsic(_first_zero)
equal = _elementwise(_comparison("=="))

# These are for whole numbers without a sign,
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)
_define(operator.gt, _comparison(">"))
# and these for floats.
_define(operator.add, partial(ir.IRBuilder.fadd, flags=["contract"]))
_define(operator.sub, partial(ir.IRBuilder.fsub, flags=["contract"]))
_define(operator.mul, partial(ir.IRBuilder.fmul, flags=["contract"]))
