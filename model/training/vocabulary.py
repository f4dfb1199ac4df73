"""Makes the SentencePiece model of a run: a new one, or a pretrained one cut down."""

import io
import re
from collections import Counter
from collections.abc import Sequence

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from sentencepiece.sentencepiece_model_pb2 import ModelProto

_SPECIAL_PIECES = 3  # Unknown, start and end.
_ALPHABETS = "a-zA-ZÀ-ɏЀ-ӿ\u3040-\u30ff"
_ALWAYS_KEPT = re.compile(f"[▁!-~{_ALPHABETS}]")
# Stray letters of other scripts stay unknown, so that such text is reported as "not sure".
_OTHER_SCRIPT = re.compile(rf"[^\W\d_{_ALPHABETS}\u4e00-\u9fff]")


def learn_vocabulary(texts: Sequence[str], size: int) -> bytes:
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def prune_vocabulary(pretrained: bytes, texts: Sequence[str], size: int) -> bytes:
    """Keep the alphabets, and the pieces that `texts` use most. Other words split further."""
    processor = SentencePieceProcessor(model_proto=pretrained)
    counts = Counter(id_ for text in texts for id_ in processor.encode(text))
    model = ModelProto.FromString(pretrained)
    pieces = list(model.pieces)
    kept = set(range(_SPECIAL_PIECES))
    kept |= {id_ for id_, each in enumerate(pieces) if _ALWAYS_KEPT.fullmatch(each.piece)}
    used = [id_ for id_ in counts.keys() - kept if not _OTHER_SCRIPT.search(pieces[id_].piece)]
    used.sort(key=lambda id_: (-counts[id_], id_))
    kept.update(used[: max(size - len(kept), 0)])
    model.ClearField("pieces")
    model.pieces.extend(pieces[id_] for id_ in sorted(kept))
    # The trainer's settings name files on its makers' machines.
    model.trainer_spec.ClearField("input")
    model.trainer_spec.ClearField("model_prefix")
    return bytes(model.SerializeToString())


def pieces_of(model: bytes) -> list[str]:
    return [each.piece for each in ModelProto.FromString(model).pieces]
