"""Finding an encoder in a folder or on Hugging Face. A process loads each one once."""

from importlib.util import find_spec
from pathlib import Path
from threading import Lock

from tagsim_core.encoder.onnx import Encoder

TOKENIZER, MODEL = "tokenizer.json", "onnx/model.onnx"
EXAMPLE = "Xenova/all-MiniLM-L6-v2"

_loaded: dict[str, Encoder] = {}
_loading = Lock()


class EncoderError(OSError, ValueError):
    """An encoder could not be loaded."""


class StoredName(str):
    """An encoder's name that came from a state, and so is no permission to download it."""


def load_encoder(model: str | Path, *, download: bool = False) -> Encoder:
    """From a folder, or else by its name on Hugging Face. It blocks. Raises `EncoderError`.

    Only a name that the user gave may `download`. A `StoredName` never does.
    """
    name, download = str(model), download and not isinstance(model, StoredName)
    if known := _loaded.get(name):
        return known
    if not all(map(find_spec, ["huggingface_hub", "onnxruntime", "tokenizers"])):
        raise EncoderError("An encoder needs, in tagsim's source: pip install '.[encoder]'")
    folder = Path(model).expanduser()
    if is_local := folder.exists() or isinstance(model, Path) or name.startswith((".", "/", "~")):
        name = str(folder.resolve())
    with _loading:
        if name not in _loaded:
            files = _in_folder(folder) if is_local else _from_hub(name, download)
            try:
                _loaded[name] = Encoder(name, *map(Path.read_bytes, files))
            except Exception as error:  # ONNX Runtime's have no common base.
                raise EncoderError(f"{name} is no sentence encoder: {_reason(error)}") from error
    return _loaded[name]


def same_encoder(name: str, digest: str) -> Encoder:
    """The one that a model was fitted with, under any name. Raises `EncoderError`."""
    same = (one for one in list(_loaded.values()) if one.digest == digest)
    try:
        encoder = next(same, None) or load_encoder(name)
    except EncoderError as error:
        moved = f" {_advice('FOLDER')}" if Path(name).is_absolute() else ""
        raise EncoderError(f"The model needs its encoder. {error}{moved}") from error
    if encoder.digest != digest:
        raise EncoderError(f"The encoder {name} has changed since the model was fitted with it.")
    return encoder


def _in_folder(folder: Path) -> list[Path]:
    if folder.is_file():
        raise EncoderError(f"{folder} is a file. Name the folder that holds {TOKENIZER}.")
    if not folder.is_dir():
        raise EncoderError(f"There is no folder {folder}.")
    model = folder / MODEL if (folder / MODEL).is_file() else folder / Path(MODEL).name
    if not (model.is_file() and (folder / TOKENIZER).is_file()):
        raise EncoderError(f"The encoder {folder} needs {TOKENIZER}, and {MODEL} or model.onnx.")
    return [folder / TOKENIZER, model]


def _from_hub(name: str, download: bool) -> list[Path]:
    """A copy on this machine goes first, so that a change on the hub changes no result."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def path(file: str) -> Path:
        kept = try_to_load_from_cache(name, file)
        if isinstance(kept, str):
            return Path(kept)
        return Path(hf_hub_download(name, file, local_files_only=not download))

    try:
        return [path(TOKENIZER), path(MODEL)]
    except Exception as error:  # The client raises those of its HTTP library too.
        if not download:
            raise EncoderError(f"{name} is not on this machine. {_advice(name)}") from error
        raise EncoderError(
            f"The encoder {name} is no folder, and its {TOKENIZER} and {MODEL} could not be "
            f"fetched from Hugging Face ({_reason(error)}). A model that has them is {EXAMPLE}."
        ) from error


def _advice(model: str) -> str:
    return f"Pass --encoder {model}, or in Python call load_encoder({model!r}, download=True)."


def _reason(error: Exception) -> str:
    return (str(error).strip() or repr(error)).splitlines()[0][:200].rstrip(".")
