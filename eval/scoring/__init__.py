"""Score models on data: intervals, a verdict against the best baseline, charts and mistakes."""
