"""Labels that are flipped at random."""

from cotrain._data.checks import as_real
from cotrain.problems._base import NOISE, stream_key
from cotrain.problems._cells import uniforms


class LabelNoise:
    """Independent flips. Each depends on the seed and the row's id alone, so a run can resume."""

    def __init__(self, rate: float, seed: int) -> None:
        rate = as_real("label_noise", rate, "[0, 0.5)")
        #: The key and the rate, as a kernel takes them, or None if there is no noise.
        self.terms = (stream_key(seed, NOISE), rate) if rate else None

    def apply(self, label: int, id: int) -> int:
        """Return what the oracle says of the row at this place, whose label is -1 or +1."""
        if self.terms and uniforms(self.terms[0], id % 2**64, 1).item() < self.terms[1]:
            return -label
        return label
