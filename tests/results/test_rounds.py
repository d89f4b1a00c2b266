import pytest

from cosegnet.results.rounds import RoundRecord, failure_note, is_finished, kept_round
from cosegnet.training.runs.folder import RunFolder


def records(*matches):
    return [RoundRecord(n, 1, 50, 90, {}, None, match) for n, match in enumerate((None, *matches))]


@pytest.mark.parametrize(
    ("matches", "kept"), [((), 0), ((60, 70), 2), ((70, 69), 2), ((70, 50), 1), ((70, 68, 66), 2)]
)
def test_the_last_round_that_is_not_clearly_worse_is_kept(matches, kept):
    assert kept_round(records(*matches)).round == kept


@pytest.mark.parametrize(
    ("signs", "stops"),
    [
        ([(70, 10)], False),  # the seed's agreement is no measure of a model's
        ([(70, 50), (70.4, 50.4)], True),
        ([(70, 50), (68, 51)], False),
        ([(70, 50), (71, 49)], False),
        ([(70, 50), (60, 55), (69, 54)], True),
    ],
)
def test_a_run_stops_when_neither_sign_beats_its_best(signs, stops):
    rounds = records()
    rounds += [RoundRecord(n, 1, a, 90, {}, None, match) for n, (match, a) in enumerate(signs, 1)]
    assert is_finished(rounds, 4, stop_early=True) == stops
    assert not is_finished(rounds, 4, stop_early=False)
    assert is_finished(rounds, len(signs), stop_early=False)


def test_only_a_poor_run_is_called_a_failure():
    assert "probably failed" in failure_note(records(5, 12))
    assert not failure_note(records(60, 12)) and not failure_note(records())


def test_a_worse_round_does_not_replace_the_model_or_the_masks(tmp_path, monkeypatch):
    monkeypatch.setattr(RunFolder, "_write_report", lambda *_: None)
    folder, rounds = RunFolder(tmp_path), records(70, 40, 75)
    for number, kept in enumerate("0113"):
        current = folder.round(number)
        current.masks.mkdir(parents=True)
        for path in (current.masks / "a.png", current.checkpoint, current.snapshot):
            path.write_text(str(number))
        folder.commit(rounds[: number + 1], [])
        assert folder.checkpoint.read_text() == (folder.final_labels / "a.png").read_text() == kept
    assert [(folder.round(n).masks / "a.png").read_text() for n in range(3)] == [*"012"]
