"""Getting a pretrained encoder from the Hugging Face hub or a folder. Only training does this."""

import contextlib
import copy
import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from relnet.config import MAX_ARCHIVE_BYTES
from relnet.errors import InputError, RelnetError, quote
from relnet.networks.encoder.files import (
    ARCHIVE_ROOM,
    CONFIG,
    INSTALL_ADVICE,
    TOKENISER,
    WEIGHTS,
    EncoderFiles,
    import_transformers,
)

# No pickled weights and no Python files.
_WANTED = ["config.json", "model*.safetensors*", "tokenizer*.json", "special_tokens_map.json"]
_WANTED += ["vocab.*", "merges.txt", "*.model"]  # The last is SentencePiece's.
_SAFELY = {"trust_remote_code": False, "local_files_only": True}


@functools.lru_cache(maxsize=1)
def fetch_encoder(source: str) -> tuple[str, EncoderFiles]:
    """`source` is a folder, NAME or NAME@REVISION. Return what it was exactly, and its files."""
    try:
        transformers = import_transformers()
    except ImportError:
        raise InputError(INSTALL_ADVICE) from None
    transformers.logging.set_verbosity_error()
    is_local = Path(source).expanduser().is_dir()
    folder = Path(source).expanduser() if is_local else _download(source, [CONFIG])
    # A snapshot's folder is named for its commit.
    pinned = f"{source.partition('@')[0]}@{folder.name}"
    with _explaining(source):
        config = _read_config(transformers, folder)
        _check_size(source, _weight_bytes(transformers, config))
        files = _convert(transformers, folder if is_local else _download(pinned, _WANTED), config)
    _check_size(source, sum(map(len, files.contents.values())))
    return f"sha256:{files.sha256}" if is_local else pinned, files


def _download(source: str, wanted: list[str]) -> Path:
    from huggingface_hub import errors, snapshot_download

    name, _, revision = source.partition("@")
    try:
        return Path(snapshot_download(name, revision=revision or None, allow_patterns=wanted))
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        raise InputError(
            f"{quote(source)} is neither a folder nor a model that the Hugging Face hub offers; "
            "check the name, or set HF_TOKEN for a private one"
        ) from None
    except Exception as error:  # Its HTTP client's errors share no base with its own.
        raise RelnetError(
            f"cannot download the encoder {source} ({type(error).__name__}). Without a network, "
            f"run `hf download {name} --local-dir FOLDER` elsewhere, and give --encoder FOLDER"
        ) from None


@contextlib.contextmanager
def _explaining(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, AttributeError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot use the encoder {source}: {cause}. It needs config.json, a tokeniser and "
            "safetensors weights, and no code of its own"
        ) from None


def _read_config(transformers: Any, folder: Path) -> Any:
    config = transformers.AutoConfig.from_pretrained(folder, **_SAFELY)
    is_encoder = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    if not is_encoder or getattr(config, "is_encoder_decoder", False):
        raise ValueError(f"it is a {config.model_type} model, and not an encoder such as BERT")
    return config


def _weight_bytes(transformers: Any, config: Any) -> int:
    import torch

    with torch.device("meta"):
        model = transformers.AutoModel.from_config(copy.deepcopy(config), trust_remote_code=False)
    return 2 * sum(one.numel() for one in _used(model.state_dict()).values())


def _check_size(source: str, size: int) -> None:
    if size > MAX_ARCHIVE_BYTES - ARCHIVE_ROOM:
        raise InputError(
            f"the encoder {source} takes {size / 2**20:.0f} MiB in float16, and an archive may "
            f"hold {MAX_ARCHIVE_BYTES // 2**20}; choose a smaller one"
        )


def _used(weights: dict[str, Any]) -> dict[str, Any]:
    """The pooler is not, and where a checkpoint lacks it, it would differ on every load."""
    return {name: one for name, one in weights.items() if not name.startswith("pooler.")}


def _convert(transformers: Any, folder: Path, config: Any) -> EncoderFiles:
    """transformers would make up the weights and the vocabulary that a folder lacks."""
    import safetensors.torch

    model, loaded = transformers.AutoModel.from_pretrained(
        folder,
        use_safetensors=True,
        attn_implementation="eager",
        output_loading_info=True,
        **_SAFELY,
    )
    if missing := sorted(_used(dict.fromkeys(loaded["missing_keys"]))):
        raise ValueError(f"it lacks {len(missing)} of its weights, such as {missing[0]}")
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
    if len(tokeniser) <= len(tokeniser.all_special_tokens) + 1:
        raise ValueError("it has no tokeniser")
    if len(tokeniser) > config.vocab_size:
        raise ValueError("its tokeniser has more word pieces than its weights do")
    settings = config.to_dict()
    for name in ("_name_or_path", "transformers_version"):  # So that the hash is the model's own.
        settings.pop(name, None)
    weights = {name: one.half() for name, one in _used(model.state_dict()).items()}
    return EncoderFiles.of(
        {
            CONFIG: json.dumps(settings, sort_keys=True).encode(),
            TOKENISER: tokeniser.backend_tokenizer.to_str().encode(),
            WEIGHTS: safetensors.torch.save(weights),
        }
    )
