"""A sentence encoder, run by ONNX Runtime."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from tagsim_core.arrays import Floats

MAX_TOKENS, MAX_CHARACTERS = 128, 1000
TOKENS_AT_ONCE = 1024
# A text with this share of tokens that the model does not know gets no embedding.
MAX_UNKNOWN = 0.2


class Encoder:
    """The mean of a model's token vectors. `encode` blocks, and may run in several threads."""

    def __init__(self, name: str, tokenizer: bytes, model: bytes) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self.name = name
        """What finds it again: its name on the hub, or its folder."""
        self.digest = xxh3_64_hexdigest(model, xxh3_64_intdigest(tokenizer))
        """Of its files. It alone tells whether two encoders are the same."""
        draft = Tokenizer.from_str(tokenizer.decode())
        draft.padding, draft.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = draft.compile()
        self._unknown = {self._tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
        self._marks = len(self._tokenizer.encode("").ids)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One thread leaves the other cores to the stream.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.width = self._pooled([self._tokenizer.encode("a").ids]).shape[1]

    def encode(self, texts: Sequence[str]) -> Floats:
        """A unit row for each text, or zeros if the model cannot read it."""
        valid = (text[:MAX_CHARACTERS].encode(errors="ignore").decode() for text in texts)
        tokens = [self._tokenizer.encode(text).ids for text in valid]
        # Texts of one length need no padding.
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            if sum(id in self._unknown for id in ids) < MAX_UNKNOWN * (len(ids) - self._marks):
                by_length[len(ids)].append(row)
        vectors = np.zeros((len(texts), self.width), np.float32)
        for length, rows in by_length.items():
            for part in np.array_split(rows, len(rows) * length // TOKENS_AT_ONCE + 1):
                pooled = self._pooled([tokens[row] for row in part])
                vectors[part] = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
        return vectors

    def _pooled(self, tokens: list[list[int]]) -> Floats:
        ids = np.array(tokens, np.int64)
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        feed = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
        found: Floats = self._session.run(None, feed)[0]
        return found.mean(axis=1) if found.ndim == 3 else found
