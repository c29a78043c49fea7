"""The Gradio page: `python -m demo`."""
