from nlp.matching.data import read_pairs
from nlp.matching.textbook import TextbookMatcher
from rnnkit.settings import Run


def test_the_textbook_recipe_learns(toy_pairs):
    pairs = read_pairs(toy_pairs)
    textbook = TextbookMatcher.fit(pairs, pairs, Run(steps=60))
    scores = textbook.score(pairs)
    assert scores[pairs.same].mean() > scores[~pairs.same].mean() + 0.1
