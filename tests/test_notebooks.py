from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_without_outputs_and_runs(path, tmp_path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)
    for cell in code:  # The paper's full grid is for the benchmarks.
        cell.source = cell.source.replace("SIDE = 256", "SIDE = 48")

    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in code[1:] for output in cell.outputs]
    warned = [output.text for output in outputs if "Warning" in output.get("text", "")]
    assert warned == []
    assert any("application/vnd.holoviews_exec.v0+json" in o.get("data", {}) for o in outputs)
