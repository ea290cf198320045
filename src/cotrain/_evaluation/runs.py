"""The ways in which a simulation feeds a model: row by row, from a pool, or skipping ahead.

A run takes steps in Python. After a label or a skip it offers the model's kernel the same source of
rows, and that takes as many of the next steps as it can.
"""

import numpy as np

from cotrain._data.checks import as_count
from cotrain._data.views import WINDOW_VALUES, window_length
from cotrain.algorithms._certify.certified import CertifiedModel
from cotrain.algorithms._certify.contention import ContentionSampling
from cotrain.algorithms._certify.self_taught import SelfTaughtCoTraining
from cotrain.kernels._plans import UNLIMITED
from cotrain.problems._skips import CannotSkipError, Skip
from cotrain.problems._stream import Chunk, ProblemStream
from cotrain.protocol import Model
from cotrain.protocol._results import CurvePoint, Question

#: The rows of a pool, for a model that needs one and has no ``max_draws``.
DEFAULT_POOL_SIZE = 100_000

_MAX_POOL_VALUES = 2**28
#: A skip in Python costs more than drawing this many rows. After a shorter one, rows are drawn.
_SHORT_WAIT = 64
_SIGNS = np.array([-1, 1], np.int8)


class StreamRun:
    """A run in which the model sees every row."""

    def __init__(self, model: Model, stream: ProblemStream, track_error: bool) -> None:
        self.model, self.stream = model, stream
        #: The learning curve, if it is wanted. The error is then found after every step.
        self.curve: list[CurvePoint] | None = [] if track_error else None
        self._is_kernels_turn = False
        self._begin()

    def step(self) -> None:
        """Consume the stream up to the next question or the chunk's end, or further by a kernel."""
        self._feed(*self.stream.chunk_at(self.model.next_row_id()))

    def true_error(self, max_rows: int = 4_000_000) -> tuple[float, float]:
        # 400 / epsilon rows measure an error of epsilon to 5%.
        n_rows = min(max_rows, round(400 / getattr(self.model, "epsilon", 0.004)))
        return self.stream.error(*self.model.view_hypotheses(), n_rows)

    def _begin(self) -> None:
        (rows1, rows2, _), _ = self.stream.chunk_at(self.model.next_row_id())
        self.model.begin_stream(rows1, rows2)

    def _feed(self, chunk: Chunk, start: int) -> bool:
        """Go on from a row of a chunk. Say whether it may have bought a label."""
        rows1, rows2, labels = chunk
        if self._is_kernels_turn:
            noise = self.stream.noise.terms
            stop = self.model.play_chunk(rows1, rows2, start, (labels, _SIGNS), noise)
            self._offer_turn(stop > start and self.model.why_stopped() is None)
            return True
        if self.curve is not None and (n_rows := self._n_rows_per_point()):
            rows1, rows2 = rows1[: start + n_rows], rows2[: start + n_rows]
        question = self.model.scan_unchecked(rows1, rows2, start)
        self._end_step(question, labels.item(question.index) if question else 0)
        self._offer_turn(question is not None)
        return question is not None

    def _offer_turn(self, is_due: bool) -> None:
        self._is_kernels_turn = is_due and self.curve is None and self.model.has_use_for_rounds()

    def _end_step(self, question: Question | None, label: int) -> None:
        """Answer the question, if there is one, and add to the curve."""
        if question:
            label = self.stream.noise.apply(label, question.id)
            self.model.tell(question.id, self.model.classes[label > 0])
        if self.curve is None:
            return
        result, n_before = self.model.result, self.curve[-1].n_free_steps if self.curve else 0
        if question or result.n_free_steps > 1.1 * n_before:
            error = self.true_error(max_rows=100_000)[0]
            counts = result.n_labels, result.n_free_steps, result.n_draws
            self.curve.append(CurvePoint(*counts, error))
            if question:
                self.model.note_error(error)

    def _n_rows_per_point(self) -> int:
        """Return the most rows to feed, if their free steps could leave a gap in the curve."""
        if isinstance(self.model, SelfTaughtCoTraining) and self.model.n_rows_skippable():
            return 2 + self.model.result.n_free_steps // 10
        return 0


class PoolRun(StreamRun):
    """A run whose model is given the same rows at every step."""

    def step(self) -> None:
        rows1, rows2, labels = self._pool
        question = self.model.scan_unchecked(rows1, rows2, 0)
        self._end_step(question, labels.item(question.index) if question else 0)

    def _begin(self) -> None:
        super()._begin()
        (rows1, rows2, _), _ = self.stream.chunk_at(self.model.next_row_id())
        most = window_length(rows1, rows2) * _MAX_POOL_VALUES // WINDOW_VALUES
        assert isinstance(self.model, ContentionSampling)
        n_rows = self.model.pool_size() or DEFAULT_POOL_SIZE
        n_rows = as_count("max_draws, the pool's size,", n_rows, 1, most)
        self._pool = self.stream.first_rows(n_rows)


class SkippingRun(StreamRun):
    """A run that draws how long the views go on agreeing, and then only the row that ends it.

    Making one raises `CannotSkipError`, and changes nothing, where that would not be exact.
    """

    model: CertifiedModel

    def __init__(
        self, model: Model, stream: ProblemStream, track_error: bool, *, insists: bool
    ) -> None:
        if not isinstance(model, CertifiedModel):
            raise CannotSkipError(f"{type(model).__name__} looks at every row")
        if reason := model.why_not_skippable():
            raise CannotSkipError(reason)
        self._insists = insists  # rather than draw rows for a pair that the problem cannot describe
        self._law, self._key = stream.law()
        self._draws_until = 0  # the end of a block that is faster to draw than to skip
        self._wants_many_rows = False
        super().__init__(model, stream, track_error)

    def step(self) -> None:
        model, position = self.model, self.model.next_row_id()
        if position < self._draws_until:
            self._feed(*self.stream.block_at(position))
        elif not (n_rows := min(model.n_rows_skippable(), UNLIMITED)):
            rows_at = self.stream.block_at if self._wants_many_rows else self.stream.short_block_at
            self._wants_many_rows = not self._feed(*rows_at(position))
        elif self._is_kernels_turn and self._law is not None:
            model.play_law(self._law, self._key, self.stream.noise.terms)
            self._is_kernels_turn = False
        elif model.ignores_rows():
            model.count_skipped(n_rows, 0)
        else:
            self._skip_ahead(n_rows, position)

    def _begin(self) -> None:
        position = self.model.next_row_id()
        (rows1, rows2, _), _ = self.stream.short_block_at(position)
        self.model.begin_stream(rows1, rows2, check=lambda: self._draw_skip(0, position))
        self._offer_turn(True)

    def _skip_ahead(self, n_rows: int, position: int) -> None:
        try:
            skip = self._draw_skip(n_rows, position)
        except CannotSkipError:
            if self._insists:
                raise
            skip = None
        if skip is None:
            self._draw_block()
            return
        n_agreed, n_positive, row = skip
        self.model.count_skipped(n_agreed, n_positive)
        if row is not None:
            self._end_step(self.model.scan_unchecked(row[0], row[1], 0), row[2])
            if self._law is None and n_agreed < _SHORT_WAIT:
                self._draw_block()
        self._wants_many_rows = False
        self._offer_turn(True)

    def _draw_block(self) -> None:
        length = self.stream.block_length
        self._draws_until = (self.model.next_row_id() // length + 1) * length

    def _draw_skip(self, n_rows: int, position: int) -> Skip | None:
        first, second = self.model.view_hypotheses()
        return self.stream.skip(first, second, n_rows, position, self.model.n_rows_agreed())
