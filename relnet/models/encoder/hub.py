"""Getting a pretrained encoder from the Hugging Face hub or a folder. Only training does this."""

import functools
import json
from pathlib import Path
from typing import Any

from relnet.config import MAX_ARCHIVE_BYTES
from relnet.errors import InputError, RelnetError, quote
from relnet.models.encoder.files import CONFIG, INSTALL_ADVICE, TOKENISER, WEIGHTS, EncoderFiles

# No pickled weights and no Python files.
_WANTED = ["config.json", "model*.safetensors*", "tokenizer*.json", "special_tokens_map.json"]
_WANTED += ["vocab.*", "merges.txt"]
_ROOM = 4 * 2**20  # In an archive, for all but the encoder.


@functools.lru_cache(maxsize=1)
def fetch_encoder(source: str) -> tuple[str, EncoderFiles]:
    """`source` is a folder, NAME or NAME@REVISION. Return what it was exactly, and its files."""
    try:
        import transformers
    except ImportError:
        raise InputError(INSTALL_ADVICE) from None
    transformers.logging.set_verbosity_error()
    is_local = Path(source).expanduser().is_dir()
    folder = Path(source).expanduser() if is_local else _download(source)
    files = _convert(transformers, folder, source)
    if (size := sum(map(len, files.contents.values()))) > MAX_ARCHIVE_BYTES - _ROOM:
        raise InputError(
            f"the encoder {source} takes {size / 2**20:.0f} MiB in float16, and an archive may "
            f"hold {MAX_ARCHIVE_BYTES // 2**20}; choose a smaller one"
        )
    # A snapshot's folder is named for its commit.
    name = f"sha256:{files.sha256}" if is_local else f"{source.partition('@')[0]}@{folder.name}"
    return name, files


def _download(source: str) -> Path:
    from huggingface_hub import errors, snapshot_download

    name, _, revision = source.partition("@")
    try:
        return Path(snapshot_download(name, revision=revision or None, allow_patterns=_WANTED))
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


def _convert(transformers: Any, folder: Path, source: str) -> EncoderFiles:
    import safetensors.torch

    safely = {"trust_remote_code": False, "local_files_only": True}
    try:
        config = transformers.AutoConfig.from_pretrained(folder, **safely)
        if type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING or (
            getattr(config, "is_encoder_decoder", False)
        ):
            raise ValueError(f"it is a {config.model_type} model, and not an encoder such as BERT")
        model = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, attn_implementation="eager", **safely
        )
        tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **safely).backend_tokenizer
    except (OSError, ValueError, AttributeError, safetensors.SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot use the encoder {source}: {cause}. It needs config.json, a tokeniser and "
            "safetensors weights, and no code of its own"
        ) from None
    # The pooler is not used, and where a checkpoint lacks it, it would differ on every load.
    weights = {k: v.half() for k, v in model.state_dict().items() if not k.startswith("pooler.")}
    settings = config.to_dict()
    for name in ("_name_or_path", "transformers_version"):  # So that the hash is the model's own.
        settings.pop(name, None)
    return EncoderFiles.of(
        {
            CONFIG: json.dumps(settings, sort_keys=True).encode(),
            TOKENISER: tokeniser.to_str().encode(),
            WEIGHTS: safetensors.torch.save(weights),
        }
    )
