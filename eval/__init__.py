"""The batch evaluator: `python -m eval.run`."""
