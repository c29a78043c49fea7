"""The character LSTM."""
