"""A vector of 32 16-bit lanes, for kernels whose loops are too short for the compiler to vectorise well.

LLVM maps it to whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from foldwise.arrays import Ints

LANES = 32
_VECTOR = ir.VectorType(ir.IntType(16), LANES)


class _Lanes(types.Type):
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def aligned(vectors: int) -> Ints:
    """Room for this many vectors, none of which straddles a cache line."""
    room = np.empty((vectors + 1) * LANES, np.uint16)
    return room[-room.ctypes.data % (2 * LANES) // 2 :][: vectors * LANES]


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [arguments[1]])


def _load(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=2)

    return _LANES(array, types.int64), generate


def _store(_: Any, array: Any, place: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=2)

    return types.none(array, types.int64, _LANES), generate


def _repeated(_: Any, number: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        one = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))

    return _LANES(types.uint16), generate


#: `load(array, place)` and `store(array, place, lanes)` count whole vectors in an array of uint16.
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
repeated: Any = intrinsic(_repeated)


def _define(symbol: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    def typed(_: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _context, builder, _signature, pair: build(builder, *pair)

    apply: Any = intrinsic(typed)
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == _LANES == b else None)


_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)
_define(operator.gt, lambda builder, a, b: builder.sext(builder.icmp_unsigned(">", a, b), _VECTOR))
