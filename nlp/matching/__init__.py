"""The Siamese cosine LSTM."""
