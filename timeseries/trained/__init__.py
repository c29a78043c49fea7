"""The forecaster that is trained on one table, with its other columns and its calendar."""
