import pathlib

from .report import Report as Report
from .scoring.user_file import evaluate_file as evaluate_file, load_model as load_model
from .settings import EvaluateOptions as EvaluateOptions

SAMPLES: pathlib.Path
