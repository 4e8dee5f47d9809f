"""The file format of saved learners and checkpoints: safetensors with a versioned JSON header.

Unlike a pickle, such a file runs no code when it is read.
"""

import json
from typing import Any

from tacl.core.errors import InputError
from tacl.core.lazy import Tensor, safetensors

FORMAT_VERSION = 3
_LENGTH_BYTES = 8  # a safetensors file starts with the length of its JSON part

# For each kind of file, the fields that files of earlier releases may lack, and what those are read as having.
_ADDED_FIELDS: dict[str, dict[str, Any]] = {
    "learner": {
        "layers": None,
        "recipe": None,
        "raw_form": None,
        "columns": None,
        "batches_by_size": (),
        "withheld": {},
    },
    "snapshot": {
        "matrix": (),
        "environment": "",
        "online_is_held_out": False,
        "input_files": {},
        "diagnostics": ((), {}),
        "timer": (0, 0.0),
    },
}


def pack(kind: str, header: dict[str, Any], tensors: dict[str, Tensor]) -> bytes:
    """Serialize a header and named tensors.

    Args:
        kind: What the file holds, such as "learner". `unpack` checks it.
        header: Any values that JSON can store.
        tensors: The tensors, on any device. They may share memory.
    """
    metadata = {"tacl": json.dumps(header | {"kind": kind, "format": FORMAT_VERSION})}
    # safetensors rejects tensors that are not contiguous or that share memory.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return safetensors.torch.save(copies, metadata)


def unpack(kind: str, content: bytes, source: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return the header and the CPU tensors that `pack` serialized, in this or an earlier release.

    Args:
        kind: What the file must hold.
        content: The bytes of the file.
        source: What to call the file in error messages, usually its path.

    Raises:
        InputError: If the content is damaged, is of another kind, or comes from a newer release.
    """
    header = read_header(kind, content, source)
    try:
        return header, safetensors.torch.load(content)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise _damaged(kind, source) from None


def read_header(kind: str, content: bytes, source: str) -> dict[str, Any]:
    """Return only the header that `unpack` does, without importing torch. The arguments and errors are the same."""
    try:
        json_length = int.from_bytes(content[:_LENGTH_BYTES], "little")
        metadata = json.loads(content[_LENGTH_BYTES : _LENGTH_BYTES + json_length])["__metadata__"]
        header = json.loads(metadata["tacl"])
        stored_kind = header["kind"]
        version = int(header["format"])
    except (KeyError, TypeError, ValueError):
        raise _damaged(kind, source) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source} has format {version}, and this release reads {FORMAT_VERSION}. Upgrade tacl-sweeps."
        )
    if stored_kind != kind:
        raise InputError(f"{source} holds a {stored_kind}, not a {kind}.")
    return {**_ADDED_FIELDS[kind], **header}


def is_custom_learner(header: dict[str, Any]) -> bool:
    """Return whether a file holds what a custom learner's `state_dict` has returned."""
    return "start_arguments" in header


def _damaged(kind: str, source: str) -> InputError:
    return InputError(f"{source} is not a {kind} saved by tacl, or is cut short. Save or copy it again.")
