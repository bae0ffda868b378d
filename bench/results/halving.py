"""Reads searches as JSON, and prints the steps that Optuna's successive halving uses on each, and its pick."""

import json
import sys

import optuna


def search(curves: list[list[float]], first_rung: int) -> dict[str, int]:
    pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=first_rung, reduction_factor=3)
    study = optuna.create_study(direction="maximize", pruner=pruner)
    steps = 0
    for curve in curves:
        trial = study.ask()
        for step, accuracy in enumerate(curve, start=1):
            steps += 1
            trial.report(accuracy, step)
            if trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            study.tell(trial, curve[-1])
    return {"steps": steps, "pick": study.best_trial.number}


optuna.logging.set_verbosity(optuna.logging.ERROR)
request = json.load(sys.stdin)
print(json.dumps([search(curves, request["firstRung"]) for curves in request["searches"]]))
