"""Where each public data set comes from. `docs/data.md` has their makers and terms."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import pooch

_GITHUB = "https://raw.githubusercontent.com"
_GITENBERG = f"{_GITHUB}/GITenberg"

# Path below a data folder: address, SHA-256.
DOWNLOADS = {
    "series/jena_climate_2009_2016.csv.zip": (
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets/jena_climate_2009_2016.csv.zip",
        "63d757501e92284a7de7cdbef0337f03b24e13ead7ac2b5b8c86a18d8e38ba5b",
    ),
    "series/ETTh1.csv": (
        f"{_GITHUB}/zhouhaoyi/ETDataset/1d16c8f4f943005d613b5bc962e9eeb06058cf07/ETT-small/ETTh1.csv",
        "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066",
    ),
    "text/timemachine.txt": (
        f"{_GITHUB}/Mech-Who/LearnD2L/0ada6bb530104b288476981cbe2b8812ad50ac19/Chapter8/data/timemachine.txt",
        "8424dbd9532ac81f7e5f0b6add90e6952baea29158309d7d1bf3884f4e12c516",
    ),
    "text/tinyshakespeare.txt": (
        f"{_GITHUB}/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt",
        "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
    ),
    "text/wells/doctor_moreau_pg159.txt": (
        f"{_GITENBERG}/The-Island-of-Doctor-Moreau_159/74da26981fcb6ef2813d818f7cba6366ded74061/159.txt",
        "d3d351be177ff9ded031f260f5872988f782808ac3119389dbea0252d02e3d57",
    ),
    "text/wells/invisible_man_pg5230.txt": (
        f"{_GITENBERG}/The-Invisible-Man--A-Grotesque-Romance_5230/ab1e89f8c47a88426460bdfeb6111d82ee408f9a/5230.txt",
        "567a5212f125554be4e0d882a986e5e0bf6bda45e60d51163ff9e1bd2501fbfb",
    ),
    "text/wells/time_machine_pg35.txt": (
        f"{_GITENBERG}/The-Time-Machine_35/154a5c628743bd7d35d1af0fc4bcc017f0e111e1/35-0.txt",
        "0eb70818a4c7e2e04f91be807bad37ca5c1475cd51cec2a7b620c4db2b595ce4",
    ),
    "text/wells/war_of_the_worlds_pg36.txt": (
        f"{_GITENBERG}/The-War-of-the-Worlds_36/8b08fa3a7cbef117c80b2b437adc46e75c37dbf0/36-0.txt",
        "0c9bea907452abd6e9a31d9152188ef5007f0e2d3e4a52d7a6a627a37616249f",
    ),
}

# Sets that are never downloaded, by the start of their path.
ELSEWHERE = {
    "series/m4_": "M4 states no terms. Its files are in github.com/Mcompetitions/M4-methods.",
    "series/weather.csv": "It is the Weather benchmark of the Autoformer paper.",
    "series/weatherAUS": "It is five stations of the weatherAUS table, which states no terms.",
    "text/tang_": "It is the regular poems of github.com/chinese-poetry/chinese-poetry-zhCN, one a line.",
    "pairs/atec/": "ATEC states no terms, so it is not downloaded for you. A copy is in data/ATEC "
    "of github.com/shawroad/CoSENT_Pytorch.",
    "pairs/bq/": "BQ is given on application, at icrc.hitsz.edu.cn/Article/show/175.html.",
    "pairs/lcqmc/": "LCQMC is given on application, at icrc.hitsz.edu.cn/Article/show/171.html.",
    "pairs/stsb_zh/": "Chinese STS-B is for academic research only: github.com/pluto-junzeng/CNSD.",
    "pairs/stsb_en/": "The texts of STS-B have mixed terms. A copy is in github.com/PhilipMay/stsb-multi-mt.",
    "pairs/chip_sts/": "CHIP-STS is part of CBLUE: github.com/CBLUEbenchmark/CBLUE.",
    "pairs/quora/": "The Quora Question Pairs are under Quora's own terms.",
    "faq/banking77/": "BANKING77 is in github.com/PolyAI-LDN/task-specific-datasets.",
    "faq/clinc150/": "CLINC150 is in github.com/clinc/oos-eval.",
    "faq/massive_zh/": "MASSIVE is in github.com/alexa/massive.",
    "faq/smp2017/": "SMP2017 is for research use: github.com/HITlilingzhi/SMP2017ECDT-DATA.",
}


_TIMEOUT_SECONDS = 10


class UnavailableError(Exception):
    """A task cannot run here. The message says how to get what it lacks."""


@dataclass(frozen=True)
class Data:
    folder: Path | None = None
    download: bool = True
    cache: Path | None = None  # the user's cache folder by default
    used: dict[str, Path] = field(default_factory=dict)

    def file(self, name: str) -> Path:
        """The file with this path below a data folder."""
        self.used[name] = self._find(name)
        return self.used[name]

    def _find(self, name: str) -> Path:
        if self.folder and (self.folder / name).is_file():
            return self.folder / name
        advice = f"Put it at {name} in a folder, and pass that folder as --data-dir."
        if name not in DOWNLOADS:
            source = next((how for start, how in ELSEWHERE.items() if name.startswith(start)), "")
            raise UnavailableError(f"{source} {advice} See docs/data.md.".strip())
        url, sha256 = DOWNLOADS[name]
        path = (self.cache or pooch.os_cache("rnnkit")) / name
        if path.is_file() and pooch.file_hash(str(path)) == sha256:
            return path
        if not self.download:
            raise UnavailableError(f"Downloads are off. Get {url} yourself. {advice}")
        try:
            fetch = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
            return Path(pooch.retrieve(url, sha256, path.name, path.parent, downloader=fetch))
        except ValueError as error:
            raise UnavailableError(f"{url} does not match its checksum. {advice}") from error
        except OSError as error:
            raise UnavailableError(f"Could not download {url}. {advice}") from error
