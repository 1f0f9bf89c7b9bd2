"""The page and the notebook widget for 3D maps."""

from lyaviz.ui.tomography.dashboard import Tomography

__all__ = ["Tomography"]
