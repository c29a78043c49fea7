from . import cli as cli, limits as limits, model_folder as model_folder, ranks as ranks
from .charts import Chart as Chart, Line as Line
from .device import (
    check_device as check_device,
    choose_device as choose_device,
    cpu_threads as cpu_threads,
)
from .errors import InputError as InputError
from .io.table import Table as Table, name_key as name_key, open_table as open_table
from .io.text import read_text as read_text
from .io.write import (
    atomic_write as atomic_write,
    check_not_input as check_not_input,
    markdown_table as markdown_table,
    with_columns as with_columns,
    write_table as write_table,
)
from .messages import (
    Message as Message,
    Renderer as Renderer,
    collect_notes as collect_notes,
    edit_arguments as edit_arguments,
    log as log,
    sentences as sentences,
)
from .nn.training import seeded as seeded
from .options import (
    Option as Option,
    Options as Options,
    check as check,
    check_names as check_names,
    option as option,
)
from .settings import (
    CELLS as CELLS,
    FileOptions as FileOptions,
    OnProgress as OnProgress,
    Progress as Progress,
    Run as Run,
)
from .stats import (
    OUT_OF_100 as OUT_OF_100,
    Bootstrap as Bootstrap,
    Comparison as Comparison,
    Intervals as Intervals,
    Verdict as Verdict,
    format_score as format_score,
    ratio as ratio,
    score_cells as score_cells,
)

__version__: str
