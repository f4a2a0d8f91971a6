"""A look-up in a short table for every lane at once, which AVX-512 does between registers.

Other processors read each lane's entry from memory. numba keeps a cache for each kind of processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from foldwise.forms.lanes import INT32, Lanes

#: One look-up reads two registers' worth of its table, which must not end sooner.
TABLE_BYTES = 128
_INSTRUCTIONS = {types.uint8: "qi", types.uint16: "hi", types.float64: "pd"}


def _can_permute(context: Any) -> bool:
    return {"+avx512bw", "+avx512vbmi"} <= set(context.codegen().magic_tuple()[2].split(","))


def _permutes(_: Any) -> Any:
    return types.boolean(), lambda context, *_: context.get_constant(types.boolean, _can_permute(context))


def _looked_up(_: Any, table: Any, first: Any, places: Any) -> Any:
    """`table[first + places]`, for a register of `places` that are as wide as the entries.

    Where the processor `permutes`, places wrap round at `TABLE_BYTES`.
    """
    kind, entries = Lanes(table.dtype, places.count), 8 * TABLE_BYTES // table.dtype.bitwidth
    if not 2 * places.count == entries == 8 * TABLE_BYTES // places.element.bitwidth:
        return None

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector, lanes = context.get_value_type(kind), arguments[2]
        start = builder.gep(context.make_array(table)(context, builder, arguments[0]).data, [arguments[1]])
        if _can_permute(context):
            halves = [builder.gep(start, [INT32(at)]) for at in (0, kind.count)]
            low, high = (builder.load(builder.bitcast(at, vector.as_pointer()), align=1) for at in halves)
            name = f"llvm.x86.avx512.vpermi2var.{_INSTRUCTIONS[table.dtype]}.512"
            takes = ir.FunctionType(vector, [vector, lanes.type, vector])
            return builder.call(
                cgutils.get_or_insert_function(builder.module, takes, name), [low, lanes, high]
            )
        found = vector(None)
        for lane in map(INT32, range(kind.count)):
            entry = builder.gep(start, [builder.zext(builder.extract_element(lanes, lane), ir.IntType(64))])
            found = builder.insert_element(found, builder.load(entry), lane)
        return found

    return kind(table, types.int64, places), generate


#: `permutes()` is a constant: whether `looked_up` is one instruction here.
permutes: Any = intrinsic(_permutes)
looked_up: Any = intrinsic(_looked_up)
