"""The forecaster that needs no training: it has learned from synthetic series."""
