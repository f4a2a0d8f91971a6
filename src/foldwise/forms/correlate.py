"""The kernel that slides filters over images. It is compiled only when a convolution is first used."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from foldwise.arrays import Floats, Ints
from foldwise.kernels import filled, given, kernel

#: The sums of this many places and filters are held in twelve vector registers, and never leave them.
PLACES, FILTERS = 6, 32 if binding.get_host_cpu_features().get("avx512f") else 16
_SUMS = ir.VectorType(ir.FloatType(), FILTERS)


@kernel(given("f4", 2), given("i8"), given("i8"), given("f4", 3), given("i8"), filled("f4", 2))
def correlate(images: Floats, starts: Ints, taps: Ints, weights: Floats, ends: Ints, out: Floats) -> None:
    """At each place, a filter sums its weights times the image's cells at `starts[place] + taps`.

    `out[row, ends[place] + filter]` is raised to that sum, which from zeros gives pooling and ReLU at once.
    `weights` has the shape (groups, 1 + taps, FILTERS), with the biases first. Unlike BLAS this adds in one
    order, whatever the batch.
    """
    for row in range(len(images)):
        for group in range(len(weights)):
            image, filters, cells = images[row], weights[group], out[row, group * FILTERS :]
            for place in range(0, len(starts), PLACES):
                _tile(image, starts[place:], taps, filters, ends[place:], cells)


def _typed_tile(_: Any, image: Any, starts: Any, taps: Any, weights: Any, ends: Any, out: Any) -> Any:
    return types.none(image, starts, taps, weights, ends, out), _build_tile


def _build_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    image, starts, taps, weights, ends, out = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    )

    def at(array: Any, place: Any) -> Any:
        return builder.gep(array.data, [ir.IntType(64)(place) if isinstance(place, int) else place])

    def vector(address: Any) -> Any:
        return builder.bitcast(address, _SUMS.as_pointer())

    corners = [at(image, builder.load(at(starts, place))) for place in range(PLACES)]
    sums = [cgutils.alloca_once_value(builder, builder.load(vector(weights.data), align=4)) for _ in corners]
    with cgutils.for_range(builder, taps.nitems) as loop:
        offset = builder.load(at(taps, loop.index))
        weight = builder.load(builder.gep(vector(at(weights, FILTERS)), [loop.index]), align=4)
        for corner, total in zip(corners, sums, strict=True):
            cell = builder.load(builder.gep(corner, [offset]))
            one = builder.insert_element(_SUMS(None), cell, ir.IntType(32)(0))
            repeated = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), FILTERS)(None))
            product = builder.fmul(weight, repeated, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
    for place, total in enumerate(sums):
        end = vector(at(out, builder.load(at(ends, place))))
        old, new = builder.load(end, align=4), builder.load(total)
        builder.store(builder.select(builder.fcmp_ordered(">", new, old), new, old), end, align=4)


_tile: Any = intrinsic(_typed_tile)
