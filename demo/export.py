"""Write the page, its code and its models as a folder that needs nothing of this checkout."""

from __future__ import annotations

import shutil
import tomllib
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import jinja2
from packaging.requirements import Requirement

from demo.store import DEFAULTS, PRETRAINED_DIRS, shared_models
from eval import load_model
from rnnkit import InputError, atomic_write, model_folder

_ROOT = Path(__file__).resolve().parent.parent
_PACKAGES = ("demo", "eval", "nlp", "rnnkit", "timeseries")
_TEMPLATES = {
    "README.md": "README.md",
    "app.py": "app.txt",
    "Dockerfile": "Dockerfile.txt",
    ".gitattributes": "gitattributes.txt",
}


def write_space(out: Path, models: Sequence[str], only: bool) -> None:
    """`models` come first on the page. With `only`, just the default bundled ones join them."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError("{out} is not empty. Choose a new folder.", out=out)
    if any(out.resolve().is_relative_to(_ROOT / package) for package in _PACKAGES):
        raise InputError("{out} is inside rnnkit's own code. Choose another folder.", out=out)
    chosen, shipped = shared_models(models, bundled=False), shared_models([])
    for model in chosen:
        load_model(model.task, model.path, "cpu")
    spare = [m for m in shipped if only and m not in chosen and m.name != DEFAULTS[m.task]]
    left_out = {model.path.resolve() for model in spare}

    def ignored(parent: str, names: list[str]) -> list[str]:
        return [
            n for n in names if n[0] == "." or n == "__pycache__" or Path(parent, n) in left_out
        ]

    with atomic_write(out) as new:
        for package in _PACKAGES:
            shutil.copytree(_ROOT / package, new / package, ignore=ignored)
        first = []
        for model in chosen:
            if model.path.parent == PRETRAINED_DIRS[model.task]:
                first.append(f"{model.path.parent.parent.name}/pretrained/{model.name}")
                continue
            first.append(f"models/{model.name}")
            (new / first[-1]).mkdir(parents=True)
            for name in (name for name in model_folder.FILES if (model.path / name).exists()):
                shutil.copyfile(model.path / name, new / first[-1] / name)
        versions = {name: metadata.version(name).partition("+")[0] for name in _dependencies()}
        (new / "requirements.txt").write_text("".join(f"{n}=={v}\n" for n, v in versions.items()))
        (new / "LICENSE").write_text(_licence())
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader("demo", "templates/space"), keep_trailing_newline=True
        )
        for name, template in _TEMPLATES.items():
            text = pages.get_template(template).render(
                gradio=versions["gradio"], models=repr(first)
            )
            (new / name).write_text(text, "utf-8")


def _dependencies() -> list[str]:
    """From the checkout's pyproject.toml, or from the installed package."""
    if (project := _ROOT / "pyproject.toml").exists():
        lines = tomllib.loads(project.read_text("utf-8"))["project"]["dependencies"]
    else:
        lines = metadata.requires("rnnkit") or []
    return [needed.name for needed in map(Requirement, lines) if not needed.marker]


def _licence() -> str:
    if (_ROOT / "pyproject.toml").exists():
        return (_ROOT / "LICENSE").read_text()
    return metadata.distribution("rnnkit").read_text("licenses/LICENSE") or ""
