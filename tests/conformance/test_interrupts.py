"""Ctrl-C lands where Python enters a function. Try it at each such place in a run."""

import sys
from contextlib import contextmanager, suppress

import cotrain


@contextmanager
def watching_calls(function):
    """Pass `function` the place of each call that the library makes to itself."""

    def trace(frame, event, argument):
        if frame.f_globals.get("__name__", "").startswith("cotrain"):
            function((frame.f_code, frame.f_back.f_code, frame.f_back.f_lineno))

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


def test_wherever_ctrl_c_lands_the_model_saves_loads_and_goes_on(case, tmp_path):
    places, model = [], case.new()
    assert case.expected  # imports are done, so each run makes the same calls
    with watching_calls(places.append):
        model.learn(*case.data)

    for place in dict.fromkeys(places):

        def interrupt(here, place=place):
            if here == place:
                raise KeyboardInterrupt

        model = case.new()
        with suppress(KeyboardInterrupt), watching_calls(interrupt):
            model.learn(*case.data)
        model.save(tmp_path / "model")
        loaded = cotrain.load(tmp_path / "model")
        for question in loaded.pending:
            loaded.tell(question.id, case.data[2][question.index])
        result = loaded.learn(*case.data, start=loaded.result.n_draws)
        assert result.stop_reason != "not_realizable", place
        assert result.done or result.n_draws == len(case.data[2]), place
