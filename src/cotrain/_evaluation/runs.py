"""The ways in which a simulation feeds a model: row by row, from a pool, or skipping ahead."""

from copy import deepcopy

from cotrain._data.checks import as_count
from cotrain._data.views import WINDOW_VALUES, window_length
from cotrain.algorithms._certify.certified import CertifiedModel
from cotrain.algorithms._certify.contention import ContentionSampling
from cotrain.problems._stream import Chunk, ProblemStream
from cotrain.protocol import Model
from cotrain.protocol._results import Question

#: The rows of a pool, for a model that needs one and has no ``max_draws``.
DEFAULT_POOL_SIZE = 100_000

_MAX_POOL_VALUES = 2**28
_LONGEST_SKIP = 2**62
# A skip costs as much as drawing dozens of rows, so it pays only where disagreements are rare. But
# one that brings a question goes through Python anyway, and is worth skipping to at any rate.
_RARE, _ANY_RATE = 1 / 64, 1.0


class StreamRun:
    """A run in which the model sees every row."""

    def __init__(self, model: Model, stream: ProblemStream, track_error: bool) -> None:
        self.model, self.stream, self.track_error = model, stream, track_error
        self.classes = model.classes
        (rows1, rows2, _), _ = stream.chunk_at(model.next_row_id())
        model.begin_stream(rows1, rows2)

    def step(self) -> bool:
        """Consume the stream up to the next question or the chunk's end. Say if it asked."""
        return self.feed(*self.stream.chunk_at(self.model.next_row_id()))

    def feed(self, chunk: Chunk, start: int) -> bool:
        rows1, rows2, labels = chunk
        if question := self.model.scan_unchecked(rows1, rows2, start):
            self.answer(question, labels.item(question.index))
        return question is not None

    def answer(self, question: Question, label: int) -> None:
        label = self.stream.answer(label, question.id)
        self.model.tell(question.id, self.classes[label > 0])
        if self.track_error:
            self.model.note_error(self.true_error(max_rows=100_000)[0])

    def true_error(self, max_rows: int = 4_000_000) -> tuple[float, float]:
        # 400 / epsilon rows measure an error of epsilon to 5%.
        n_rows = min(max_rows, round(400 / getattr(self.model, "epsilon", 0.004)))
        return self.stream.error(*self.model.view_hypotheses(), n_rows)


class PoolRun(StreamRun):
    """A run whose model is given the same rows at every step."""

    def __init__(self, model: Model, stream: ProblemStream, track_error: bool) -> None:
        super().__init__(model, stream, track_error)
        (rows1, rows2, _), _ = stream.chunk_at(model.next_row_id())
        most = window_length(rows1, rows2) * _MAX_POOL_VALUES // WINDOW_VALUES
        assert isinstance(model, ContentionSampling)
        n_rows = model.pool_size() or DEFAULT_POOL_SIZE
        self.pool = stream.first_rows(as_count("max_draws, the pool's size,", n_rows, 1, most))

    def step(self) -> bool:
        return self.feed(self.pool, 0)


class SkippingRun(StreamRun):
    """A run that draws how long the views go on agreeing, and then only the row that ends it."""

    def __init__(self, model: Model, stream: ProblemStream, track_error: bool) -> None:
        self.has_asked = False
        self.generator = stream.skip_generator(model.next_row_id())
        try:
            if not isinstance(model, CertifiedModel):
                raise ValueError(f"{type(model).__name__} looks at every row")
            if reason := model.why_not_skippable():
                raise ValueError(reason)
            self.streak = model
            trial = StreamRun(deepcopy(model), stream, track_error)
            stream.skip(*trial.model.view_hypotheses(), 1, _RARE, self.generator)
        except ValueError as error:
            raise ValueError(f"skip_ahead cannot be exact here, so leave it out: {error}") from None
        super().__init__(model, stream, track_error)

    def step(self) -> bool:
        streak, generator = self.streak, self.generator
        if not (n_rows := streak.n_rows_skippable()):
            return super().step()
        if streak.ignores_rows():
            streak.count_skipped(n_rows, 0)
            return False
        n_rows = n_rows if n_rows < _LONGEST_SKIP else _LONGEST_SKIP
        first, second = self.model.view_hypotheses()
        max_rate = _ANY_RATE if self.has_asked else _RARE
        if skip := self.stream.skip(first, second, n_rows, max_rate, generator):
            n_agreed, positive_share, row = skip
            streak.count_skipped(n_agreed, generator.binomial(n_agreed, positive_share))
            if row is None:
                return False
            question = self.model.scan_unchecked(row[0], row[1], 0)
            if question:
                self.answer(question, row[2])
            self.has_asked = question is not None
        else:
            self.has_asked = super().step()
        return self.has_asked
