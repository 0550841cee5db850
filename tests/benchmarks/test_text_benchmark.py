"""`make text`, without its long runs."""

import json
from dataclasses import replace

import pytest

from benchmarks.text import TARGETS, execute, plan, report


@pytest.mark.slow
def test_a_run_keeps_its_model_and_figures_and_every_part_has_a_target(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.text.tune_process", lambda threads: None)  # It would last.
    (run,) = (run for run in plan(0, tmp_path, None, None) if run.name == "date")

    row = execute(replace(run, options={"epochs": 1}))

    assert json.loads(run.result.read_text()) == row
    assert (run.folder / f"tasks/date/versions/{row['version']}.mar").exists()
    assert set(row["parts"]) == {part for name, part in TARGETS if name == "date"}


def test_a_target_is_held_against_the_mean_of_the_seeds():
    def rows(*accuracies):
        parts = ({"familiar": {"accuracy": one, "questions": 200}} for one in accuracies)
        return [{"name": "incidents", "seconds": 1, "parts": one} for one in parts]

    tables, is_met = report(rows(0.97, 0.99))

    assert is_met
    assert "| incidents | familiar | 200 | 98.0 | 97.0, 99.0 | 98 | yes |" in tables
    assert not report(rows(0.965, 0.99))[1]
