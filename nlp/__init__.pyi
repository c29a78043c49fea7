import pathlib

# The models, their results and their options.
from .generation.generator import Generator as Generator
from .generation.settings import (
    DEFAULT_GENERATOR as DEFAULT_GENERATOR,
    DEFAULT_POET as DEFAULT_POET,
    GenerateOptions as GenerateOptions,
    GeneratorFitOptions as GeneratorFitOptions,
    Plan as Plan,
    PoemOptions as PoemOptions,
    Shape as Shape,
)
from .matching.matcher import Match as Match, Matcher as Matcher
from .matching.search import Hit as Hit, Index as Index
from .matching.settings import (
    DEFAULT_MATCHER as DEFAULT_MATCHER,
    Columns as Columns,
    DedupeOptions as DedupeOptions,
    IndexOptions as IndexOptions,
    MatcherFitOptions as MatcherFitOptions,
    ScoreOptions as ScoreOptions,
    SearchOptions as SearchOptions,
)

# isort: split
# The names from here on are for the evaluator and the page, and may change between releases.
# Data, metrics and baselines:
from .generation.corpus import (
    Corpus as Corpus,
    read_corpus as read_corpus,
    read_texts as read_texts,
)
from .generation.ngram import (
    MAX_NGRAM_CHARACTERS as MAX_NGRAM_CHARACTERS,
    ngram_surprise as ngram_surprise,
    text_bootstrap as text_bootstrap,
)
from .generation.overlap import find_copies as find_copies
from .generation.poems import is_regular as is_regular
from .generation.textbook import TextbookGenerator as TextbookGenerator
from .matching.calibration import (
    fit_threshold as fit_threshold,
    threshold_metric as threshold_metric,
)
from .matching.columns import is_pair_table as is_pair_table, open_text_table as open_text_table
from .matching.data import (
    Faq as Faq,
    Pairs as Pairs,
    TextGroups as TextGroups,
    faq_from_table as faq_from_table,
    pairs_from_table as pairs_from_table,
    read_faq as read_faq,
    read_pairs as read_pairs,
    read_pairs_or_faq as read_pairs_or_faq,
)
from .matching.metrics import (
    Predictions as Predictions,
    Retrieval as Retrieval,
    classification_metrics as classification_metrics,
    pair_baselines as pair_baselines,
    pair_metrics as pair_metrics,
    spearman as spearman,
)
from .matching.search import is_index as is_index
from .matching.textbook import TextbookMatcher as TextbookMatcher
from .matching.training.splits import hold_out_questions as hold_out_questions
from .numerals import numbers as numbers
from .pretrained.atec_recipe import fit_as_atec as fit_as_atec
from .pretrained.shakespeare_recipe import shakespeare_split as shakespeare_split
from .pretrained.tang_recipe import tang_split as tang_split
from .pretrained.wells_recipe import (
    wells_split as wells_split,
    wells_with_sentences as wells_with_sentences,
)
from .tokenizer import nearest_character_ids as nearest_character_ids

# isort: split
# What the benchmarks share with their peers, so that only the engine differs:
from .generation.copy_mechanism import new_window as new_window, update_matches as update_matches
from .generation.network import CharacterNetwork as CharacterNetwork
from .generation.sampling import sample_token as sample_token
from .generation.train import BpttBatches as BpttBatches
from .matching.dedupe import (
    CANDIDATES as CANDIDATES,
    MIN_COSINE as MIN_COSINE,
    default_threshold as default_threshold,
)
from .matching.neighbours import nearest as nearest
from .normalize import normalize_checked as normalize_checked
from .sequences import batches_by_length as batches_by_length

PRETRAINED_DIR: pathlib.Path
