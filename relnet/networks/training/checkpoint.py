"""A run's state as bytes: safetensors and JSON, with no pickle."""

import hashlib
import json
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

State = dict[str, Any]  # JSON's values, with tensors anywhere among them.

_JSON, _SHA256, _TENSOR = "json", "sha256", "__tensor__"


class Checkpoints:
    """Keeps the latest state of one run. This one keeps nothing."""

    def load(self) -> State | None:
        return None

    def is_due(self) -> bool:
        return False

    def save(self, state: State) -> None: ...


def pack_state(state: State) -> bytes:
    tensors: dict[str, Tensor] = {}

    def set_aside(tensor: Tensor) -> dict[str, str]:
        name = str(len(tensors))
        tensors[name] = tensor.detach().to("cpu", copy=True).contiguous()
        return {_TENSOR: name}

    text = json.dumps(state, default=set_aside)
    tensors[_JSON] = _as_tensor(text.encode())
    return safetensors.torch.save({**tensors, _SHA256: _as_tensor(_digest(tensors))})


def unpack_state(data: bytes) -> State:
    """Raises ValueError if the bytes are not exactly what was packed."""
    try:
        tensors = safetensors.torch.load(data)
    except safetensors.SafetensorError as error:
        raise ValueError(str(error)) from None
    digest = tensors.pop(_SHA256, None)
    if digest is None or digest.numpy().tobytes() != _digest(tensors):
        raise ValueError("it does not match its SHA-256")
    state: State = json.loads(
        tensors[_JSON].numpy().tobytes(),
        object_hook=lambda value: tensors[value[_TENSOR]] if _TENSOR in value else value,
    )
    return state


def _as_tensor(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def _digest(tensors: dict[str, Tensor]) -> bytes:
    return hashlib.sha256(safetensors.torch.save(tensors)).digest()
