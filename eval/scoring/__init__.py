"""Judge models on data: scores with intervals, a verdict against the best baseline, and detail."""
