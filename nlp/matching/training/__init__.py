"""Train a matcher on pairs or on groups of texts, or distill one from a teacher."""
