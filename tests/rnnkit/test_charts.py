import numpy as np
from matplotlib.image import imread

from rnnkit.charts import Chart, Line, save_charts


def test_a_value_between_two_gaps_is_drawn(tmp_path):
    def picture(middle):
        y = np.r_[np.arange(20), np.nan, middle, np.nan, np.arange(20)]
        save_charts([Chart("", "", "", [Line.of("y", range(len(y)), y)])], tmp_path / "x.png")
        return imread(tmp_path / "x.png")

    assert (picture(10) != picture(np.nan)).any()
