"""A CUDA device in name only. It computes on the CPU, but refuses what a real one refuses."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("cuda:0")
# CUDA allows these to take tensors from the host.
MAY_MIX = {"__getitem__", "__setitem__", "copy_", "to", "__set__", "_has_compatible_shallow_copy_type"}
MARK = "is_on_fake_cuda"


def _is_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


def _is_marked(value):
    return isinstance(value, torch.Tensor) and vars(_unbatched(value)).get(MARK, False)


def _unbatched(tensor):
    """`torch.vmap` wraps and unwraps tensors where this mode does not see it."""
    return (
        torch._C._functorch.get_unwrapped(tensor) if torch._C._functorch.is_batchedtensor(tensor) else tensor
    )


def _marked(result):
    for tensor in tree_leaves(result):
        if isinstance(tensor, torch.Tensor):
            vars(_unbatched(tensor))[MARK] = True
    return result


class FakeCuda(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        is_there = any(map(_is_marked, tensors))
        if function is torch.device or name == "_parse_to":
            return function(*args, **kwargs)
        if name == "pin_memory":
            return args[0]
        if name == "__get__" and is_there and function.__self__.__name__ == "device":
            return DEVICE
        if name in ("numpy", "__array__") and is_there:
            raise TypeError("can't convert a cuda:0 tensor to numpy")
        if is_there and name not in MAY_MIX and any(t.dim() and not _is_marked(t) for t in tensors):
            raise RuntimeError(f"{name} got tensors on cuda:0 and on the cpu")
        if name in ("__getitem__", "__setitem__") and is_there and not _is_marked(args[0]):
            raise RuntimeError("a tensor on the cpu was indexed from cuda:0")

        places = [value for value in (*args, *kwargs.values()) if isinstance(value, str | torch.device)]
        goes_there = any(map(_is_cuda, places))
        goes_home = name == "cpu" or (name == "to" and "cpu" in map(str, places))
        args = ["cpu" if _is_cuda(value) else value for value in args]
        result = function(
            *args, **{key: "cpu" if _is_cuda(value) else value for key, value in kwargs.items()}
        )
        if name == "__set__":
            # A module moves a weight by setting its data.
            if function.__self__.__name__ == "data":
                vars(args[0])[MARK] = _is_marked(args[1])
        elif name in ("to", "cpu") and _is_marked(args[0]) != ((is_there or goes_there) and not goes_home):
            return result.clone() if goes_home else _marked(result.clone())
        return _marked(result) if (is_there or goes_there) and name != "copy_" else result
