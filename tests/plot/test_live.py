import numpy as np
import pytest
from bokeh.document import Document
from bokeh.document.events import ColumnDataChangedEvent
from bokeh.models import LogScale

from lyaviz.plot.chart import Chart, image, line
from lyaviz.plot.render.live import LiveFigure
from lyaviz.ui import ChartPane

X = np.arange(5)


def chart(slope=1, **options):
    return Chart({"fixed": line(X, X), "moving": line(X, slope * X)}, **options)


@pytest.fixture
def figure():
    live = LiveFigure()
    live.show([chart(ylim=(0, 9))])
    return live


def test_only_the_column_that_changed_is_sent(figure):
    document, events = Document(), []
    document.add_root(figure.model)
    document.on_change(lambda event: events.append(event))
    figure.show([chart(2, ylim=(0, 9))])
    assert [(type(event), event.cols) for event in events] == [(ColumnDataChangedEvent, ["y"])]
    assert figure.plots[0].renderers["moving"].data_source.data["y"].tolist() == [0, 2, 4, 6, 8]


def test_zoom_outlasts_new_data_and_a_new_scale_but_not_a_new_subject():
    pane = ChartPane(chart())
    pane.get_root(Document())
    (figure,) = pane.figures.values()
    figure.plots[0].model.x_range.update(start=1, end=2)
    pane.object = chart(3, logy=True)
    assert isinstance(figure.plots[0].model.y_scale, LogScale)
    assert (figure.zoom, pane.zoom) == ({"x": (1, 2)}, "x:1:2")
    pane.object = chart(3, subject="another", xlim=(0, 4))
    assert (figure.plots[0].model.x_range.end, pane.zoom) == (4, "")


def test_layers_come_and_go_in_order(figure):
    picture = image(np.eye(2), (0, 1), (0, 3))
    figure.show([Chart({"picture": picture, "fixed": line([0, 1], [0, 1])})])
    drawn = [each for each in figure.plots[0].model.renderers if each.visible]
    assert [each.name for each in drawn] == ["picture", "fixed"]
    assert {len(column) for column in drawn[1].data_source.data.values()} == {2}
    figure.show([Chart({"picture": image(np.eye(2), (0, 5), (0, 3))})])
    assert drawn[0].data_source.data["dw"] == [5]
