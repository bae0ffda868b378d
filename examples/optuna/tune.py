"""Optuna chooses the parameters, and Slotwise runs the trials, several at once."""

from __future__ import annotations

import time
from pathlib import Path

import optuna
import slotwise
from optuna.trial import Trial, TrialState

TRIALS = 16
AT_ONCE = 4
POLL_SECONDS = 0.2


def submit(trial: Trial) -> str:
    return slotwise.submit(
        name=f"trial-{trial.number}",
        group="optuna",
        cwd=str(Path(__file__).parent),
        command=["python3", "descend.py", "{{param.rate}}", "{{param.momentum}}"],
        params={
            "rate": trial.suggest_float("rate", 1e-3, 1e-1, log=True),
            "momentum": trial.suggest_float("momentum", 0, 0.95),
        },
    )


def tell(study: optuna.Study, trial: Trial, run: slotwise.Run) -> None:
    loss = run["results"].get("loss")
    # A failed run has results too: those that it reported before it failed.
    if run["status"] == "succeeded" and isinstance(loss, (int, float)):
        told = study.tell(trial, loss)
    else:
        told = study.tell(trial, state=TrialState.FAIL)
    print(f"trial {trial.number} (run {run['id']}): {told.state.name} {run['reason'] or loss}")


def search(study: optuna.Study) -> None:
    live: dict[str, Trial] = {}
    try:
        while live or len(study.trials) < TRIALS:
            while len(live) < AT_ONCE and len(study.trials) < TRIALS:
                trial = study.ask()
                live[submit(trial)] = trial
            time.sleep(POLL_SECONDS)
            for run in map(slotwise.get, list(live)):
                if run["kind"] == "run" and run["endedAt"]:
                    tell(study, live.pop(run["id"]), run)
    finally:
        # After Ctrl-C, nobody would read their results.
        for run_id in live:
            slotwise.cancel(run_id)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="minimize", sampler=optuna.samplers.TPESampler(seed=0))
    search(study)
    print(f"best: trial {study.best_trial.number}, loss {study.best_value}, {study.best_params}")
