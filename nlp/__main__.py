"""`python -m nlp`."""

from nlp.generation import commands as generation
from nlp.matching import commands as matching
from rnnkit import cli

app = cli.new_app("Match sentences and continue text.")
for command in (
    matching.match,
    matching.score,
    matching.search,
    matching.index,
    matching.dedupe,
    generation.generate,
    generation.poem,
    generation.surprise,
):
    app.command()(command)

train = cli.new_app("Train a model on your own file.")
train.command("matcher")(matching.train_matcher)
train.command("generator")(generation.train_generator)
app.add_typer(train, name="train")

if __name__ == "__main__":
    cli.main(app, "nlp")
