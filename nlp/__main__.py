"""`python -m nlp`."""

from nlp.cli import app
from rnnkit import cli

if __name__ == "__main__":
    cli.main(app, "nlp")
