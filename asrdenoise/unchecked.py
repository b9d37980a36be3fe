"""Two liberties that numba itself does not offer a kernel: raw addresses, and plain loops."""

from typing import Any

from numba import types

from asrdenoise.lanes import item_address, operation


@operation
def address_of(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = item_address(context, builder, signature.args[0], *values)
        return builder.ptrtoint(item, context.get_value_type(types.intp))

    return types.intp(array, types.intp), emit


@operation
def items_at(_: Any, address: Any, like: Any) -> Any:
    """What ``load`` and ``gather`` take for an array that starts there. It owns nothing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(signature.return_type)(context, builder)
        array.data = builder.inttoptr(values[0], array.data.type)
        return array._getvalue()

    return types.Array(like.dtype, 1, "C")(types.intp, like), emit


@operation
def keep_loops_as_written(_: Any) -> Any:
    """Stop LLVM from unrolling the calling function's loops, which slows very short ones."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), emit
