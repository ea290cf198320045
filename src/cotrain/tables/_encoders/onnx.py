"""A sentence model in ONNX form, from a folder or from the Hugging Face hub."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cotrain._data.checks import require
from cotrain._data.types import Array
from cotrain.kernels._threads import map_ahead
from cotrain.tables._encoders import pooling
from cotrain.tables._encodings import EncoderIdentity
from cotrain.tables._errors import TableError, quoted

_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MOST_TOKENS = 256
# Far more than that many tokens take, and it spares cutting up all of a huge cell.
_MOST_CHARACTERS = 20_000
_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}


class OnnxModel:
    """A tokenizer and a graph. The tokens are pooled as the model's files say.

    Attributes
    ----------
    name
        Its name on the hub, or the whole path of its folder.
    revision
        The commit on the hub.
    pooling
        The names of its modes of pooling.
    digest
        Changes with anything that the embeddings depend on.
    """

    def __init__(self, name: str, needs: EncoderIdentity | None = None) -> None:
        for module in ("onnxruntime", "tokenizers"):
            require(module, "embeddings")
        folder = Path(name).expanduser()
        self.origin: Literal["hub", "folder"] = "folder" if folder.is_dir() else "hub"
        self.name = str(folder.resolve()) if self.origin == "folder" else name
        self.revision = needs.revision if needs and needs.name == name else None
        self._tokenizer_file = self._first_of(["tokenizer.json"])
        if self.origin == "hub":
            self.revision = self._tokenizer_file.parent.name
        self._graph_file = self._first_of(_GRAPHS)
        self._file_digests = b"".join(map(_file_digest, (self._tokenizer_file, self._graph_file)))
        self.pooling = self._unrecorded_pooling(needs) or pooling.read_modes(self._find)
        self.digest = self._digest(self.pooling)

    def _digest(self, modes: list[str]) -> str:
        name = {"mean": "False", "cls": "True"}.get(joined := " ".join(modes), joined)
        return hashlib.sha256(f"{_MOST_TOKENS} {name}".encode() + self._file_digests).hexdigest()

    def _unrecorded_pooling(self, needs: EncoderIdentity | None) -> list[str] | None:
        """A model that does not say how it was pooled still tells by its digest."""
        if needs is None or needs.pooling is not None:
            return None
        return next(([m] for m in pooling.MODES if self._digest([m]) == needs.digest), None)

    def _find(self, file: str) -> Path | None:
        if self.origin == "folder":
            return path if (path := Path(self.name, file)).is_file() else None
        hub = require("huggingface_hub", "embeddings")
        # A commit never changes, so the client's note that it lacks a file holds when offline too.
        cached = self.revision and hub.try_to_load_from_cache(self.name, file, None, self.revision)
        if cached is hub._CACHED_NO_EXIST:
            return None
        # The client tries six times, and would log two lines for each failure.
        verbosity = hub.logging.get_verbosity()
        hub.logging.set_verbosity_error()
        try:
            return Path(hub.hf_hub_download(self.name, file, revision=self.revision))
        except hub.errors.HFValidationError:
            raise TableError(
                f"the encoder {quoted(self.name)} is no folder, and no name of a model on the "
                "Hugging Face hub, such as Xenova/all-MiniLM-L6-v2"
            ) from None
        except hub.errors.RemoteEntryNotFoundError:
            return None
        except hub.errors.LocalEntryNotFoundError as error:
            response = getattr(error.__cause__, "response", None)
            if getattr(response, "status_code", None) == 404:  # as a mirror of the hub says it
                self._note_absence(file)
                return None
            raise TableError(
                f"cannot get {file} of the encoder {quoted(self.name)}, since the Hugging Face hub "
                "is out of reach; check the network, or give a folder"
            ) from None
        except (hub.errors.RepositoryNotFoundError, hub.errors.RevisionNotFoundError):
            raise TableError(
                f"the Hugging Face hub has no model {quoted(self.name)} that is open to you; "
                "check the name, or give a folder"
            ) from None
        except Exception as error:  # Its HTTP library's errors pass through, and that has changed.
            raise TableError(
                f"cannot download the encoder {quoted(self.name)} ({quoted(str(error))}); "
                "check the name and the network, or give a folder"
            ) from None
        finally:
            hub.logging.set_verbosity(verbosity)

    def _note_absence(self, file: str) -> None:
        """Leave in the client's cache the mark that it leaves when the hub itself lacks a file."""
        if self.revision and (tokenizer := getattr(self, "_tokenizer_file", None)):
            with suppress(OSError):
                mark = tokenizer.parents[2] / ".no_exist" / self.revision / file
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()

    def _first_of(self, files: Sequence[str]) -> Path:
        if path := next(filter(None, map(self._find, files)), None):
            return path
        if self.origin == "folder":
            raise TableError(
                f"the folder {self.name} has no {files[-1]}; "
                "expected a sentence model in ONNX form, with its tokenizer.json"
            )
        raise TableError(
            f"the encoder {quoted(self.name)} on the Hugging Face hub has no {files[-1]}; "
            "expected a sentence model in ONNX form, such as Xenova/all-MiniLM-L6-v2"
        )

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        """The tokenizer and the session, which a job whose texts are all cached never needs."""
        import onnxruntime
        import tokenizers

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        session = onnxruntime.InferenceSession(
            str(self._graph_file), options, providers=["CPUExecutionProvider"]
        )
        return tokenizers.Tokenizer.from_file(str(self._tokenizer_file)).compile(), session

    def __call__(self, texts: list[str]) -> Array:
        # One text at a time: a quantized graph scales by its whole batch, so in a batch a text's
        # embedding would depend on its neighbours. And nothing is spent on padding.
        try:
            return np.array(list(map_ahead(partial(self._embed, *self._parts), texts)))
        except MemoryError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise TableError(
                f"the encoder {quoted(self.name)} does not run ({quoted(str(error))}); "
                "expected a sentence model in ONNX form, with its tokenizer.json"
            ) from None

    def _embed(self, tokenizer: Any, session: Any, text: str) -> Array:
        from tokenizers import Truncation

        # The tokenizer's own file may ask for padding, and for another length.
        tokens = tokenizer.encode(
            text[:_MOST_CHARACTERS], padding=None, truncation=Truncation(_MOST_TOKENS)
        )
        ids = np.array([tokens.ids])
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {
            each.name: known[each.name].astype(_TYPES[each.type]) for each in session.get_inputs()
        }
        names = [output.name for output in session.get_outputs()]
        wanted = "sentence_embedding" if "sentence_embedding" in names else names[0]
        output: Array = session.run([wanted], inputs)[0][0]
        return output if output.ndim == 1 else pooling.pool(output, self.pooling)


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
