"""Release 0.2's pickles of a subclass of `Reduction` name this module, and nothing else does."""

from cotrain._old_formats.subclass_pickles import Discarded

OpenStreak = Discarded
