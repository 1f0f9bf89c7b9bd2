"""Two networks that read a raw quasar: one for its continuum and absorbers, one for its redshift.

Each is a small U-Net. `quasar` sees the rest frame, so every position has its own meaning, and its
coarsest positions are mixed across the whole spectrum. `redshift` sees the observed frame, and is
convolutional throughout: it scores each position as that of the quasar's Lyα.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lyaviz._utils.checks import Array
from lyaviz.networks import frames
from lyaviz.networks.base import Network
from lyaviz.networks.frames import Seen
from lyaviz.networks.layers import Block, Conv, image, plain, regroup
from lyaviz.networks.scope import Scope
from lyaviz.networks.settings import Settings
from lyaviz.physics import lyman

_CONTEXT, _VIEWS = 16, 4
_PIECE = 16  # spectra
_BETA_CELLS = round(-lyman.OFFSETS_KMS[1] / (4 * frames.PIXEL_KMS))


def _binned(flux: Tensor, weight: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """(the weighted mean flux, the total weight) of each `width` pixels."""
    total, summed = (v.unflatten(1, (-1, width)).sum(dim=2) for v in (weight, weight * flux))
    return summed / total.clamp(min=1e-9), total


def _scaled(flux: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """(flux in units of a level near its brighter parts, each pixel's weight, that level)."""
    seen = noise.isfinite().float()
    means, counts = _binned(flux, seen, 32)
    share = counts * means.clamp(min=0)
    level = (share * means).sum(1, keepdim=True) / share.sum(1, keepdim=True).clamp(min=1e-20)
    level = level.clamp(min=1e-6)
    return (flux / level).clamp(-30, 30), 1 / ((noise / level).square() + 0.06**2), level


def _views(flux: Tensor, weight: Tensor, group: int) -> Tensor:
    """Features of each pixel, near unit size, as an image with `group` pixels to a position."""
    noise, seen = weight.clamp(min=0.05).rsqrt(), (weight > 0).float()
    trust = seen * (1 + (noise / 0.4).square()).rsqrt()
    views = (
        (3 * trust * (flux - 0.5)).clamp(-6, 6),
        2 * trust * ((flux.clamp(min=0) + noise).log() + 0.5),
        -0.6 * noise.log() - 0.5,
        2 * seen - 1,
    )
    return image(torch.cat([view.unflatten(1, (-1, group)) for view in views], dim=2))


class _Reader(Network):
    def tensors(self, seen: Seen) -> tuple[Tensor, ...]:
        """The arguments of `forward`."""
        told = [(seen.z_qso - 3.5) / 1.2, (seen.resolution_kms.clip(max=130) - 55) / 35]
        return self.tensor(seen.flux), self.tensor(seen.noise), self.tensor(np.stack(told, axis=1))

    @torch.inference_mode()
    def predict(self, seen: Seen) -> dict[str, Array]:
        """`answers` for arrays. Pieces are of one size, so no row's rounding depends on others."""
        count = len(seen.flux)
        rows = np.resize(np.arange(count), (-(-count // _PIECE), _PIECE))
        pieces = [
            self.answers(self(*self.tensors(Seen(*(v[each] for v in seen))))) for each in rows
        ]
        return {
            name: torch.cat([p[name] for p in pieces])[:count].cpu().numpy() for name in pieces[0]
        }

    def answers(self, outputs: Any) -> dict[str, Tensor]:
        """`forward`'s outputs, with logits as probabilities."""
        raise NotImplementedError


class QuasarNetwork(_Reader):
    def __init__(self, settings: Settings, scope: Scope) -> None:
        super().__init__(settings, scope)
        fine, middle, coarse, positions = 32, 48, 96, len(frames.REST) // 16
        self.context = nn.Sequential(nn.Linear(2, _CONTEXT), nn.Tanh())
        self.forest_stem, self.forest = Conv(4 * _VIEWS, fine), Block(fine, _CONTEXT)
        self.forest_down = Conv(4 * fine, middle, taps=1)
        self.stem = Conv(4 * _VIEWS, middle)
        self.places = nn.Parameter(0.3 * torch.randn(1, positions, middle))
        self.told = nn.Linear(_CONTEXT, middle)
        self.before = Block(middle, _CONTEXT)
        self.down = Conv(4 * middle, coarse, taps=1)
        self.coarse = nn.ModuleList(Block(coarse, _CONTEXT) for _ in range(3))
        self.mixing = nn.Parameter(0.02 * torch.randn(3, positions // 4, positions // 4))
        self.up = Conv(coarse, 4 * middle, taps=1, gain=0.5)
        self.after = Block(middle, _CONTEXT)
        self.last = nn.ModuleList(Block(middle, _CONTEXT, dilation) for dilation in (2, 1))
        self.head, self.broad_head = (Conv(middle, 4 * n, taps=1, gain=0.05) for n in (5, 1))
        self.series_stem = Conv(4 * _VIEWS, fine)
        self.kind_head = nn.Linear(coarse, 2)

    def forward(self, flux: Tensor, noise: Tensor, told: Tensor) -> dict[str, Tensor]:
        """The logits "forest" and "flat" are of the whole spectrum: whether it has a forest, and
        whether its continuum is level. "broad" is in all `frames.CELLS`, the rest in the forest's.
        """
        flux, weight, level = _scaled(flux, noise)
        context = self.context(told)[:, None]
        views = _views(flux[:, : 4 * frames.FOREST_CELLS], weight[:, : 4 * frames.FOREST_CELLS], 4)
        # Beside each stretch of Lyα it sees the same gas's Lyβ, which a damped absorber blackens.
        beta = self.series_stem(views[..., :-_BETA_CELLS])
        forest = self.forest(
            self.forest_stem(views) + functional.pad(beta, (_BETA_CELLS, 0)), context
        )
        forest = self.forest_down(regroup(forest, 4 * forest.shape[1]))
        x = self.stem(_views(*_binned(flux, weight, 4), 4)) + image(
            self.places + self.told(context)
        )
        x = self.before(x + functional.pad(forest, (0, x.shape[3] - forest.shape[3])), context)
        wide = self.down(regroup(x, 4 * x.shape[1]))
        for block, mixing in zip(self.coarse, self.mixing, strict=True):
            wide = block(wide + image(mixing @ plain(wide)), context)
        whole = self.after(x + regroup(self.up(wide), x.shape[1]), context)
        x = whole[..., : forest.shape[3]]
        for block in self.last:
            x = block(x, context)
        raw = plain(self.head(x)).reshape(len(x), -1, 5).unbind(dim=2)
        has_forest, flat = (3 * self.kind_head(plain(wide).mean(dim=1))).unbind(dim=1)
        return {
            "forest": has_forest + 3,
            "flat": flat - 1.5,
            "log_continuum": level.log() + 0.3 * raw[0],
            "continuum_error": (raw[1] - 3).clamp(-6, 0).exp(),
            "damped": 2 * raw[2] - 7,
            "log_n": 20.6 + 0.5 * raw[3],
            "log_n_error": (raw[4] - 1.5).clamp(-4, 0).exp(),
            "broad": 2 * plain(self.broad_head(whole)).flatten(1) - 4,
        }

    def answers(self, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return outputs | {name: outputs[name].sigmoid() for name in ("damped", "broad", "forest")}


class RedshiftNetwork(_Reader):
    def __init__(self, settings: Settings, scope: Scope) -> None:
        super().__init__(settings, scope)
        fine, coarse = 32, 64
        self.context = nn.Sequential(nn.Linear(1, _CONTEXT), nn.Tanh())
        self.stem, self.place = Conv(4 * _VIEWS, fine), nn.Linear(1, fine)
        self.before = Block(fine, _CONTEXT)
        self.down = Conv(4 * fine, coarse, taps=1)
        self.coarse = nn.ModuleList(
            Block(coarse, _CONTEXT, dilation) for dilation in (1, 2, 4, 3, 1)
        )
        self.up = Conv(coarse, 4 * fine, taps=1, gain=0.5)
        self.after = Block(fine, _CONTEXT)
        self.head = Conv(fine, 2, taps=1, gain=0.05)

    def forward(self, flux: Tensor, noise: Tensor, told: Tensor) -> Tensor:
        """A logit for each of `frames.LYA_PLACES`. It is not told the stated redshift."""
        context, x = (
            self.context(told[:, 1:])[:, None],
            self.stem(_views(*_scaled(flux, noise)[:2], 4)),
        )
        along = torch.linspace(-2, 2, x.shape[3], device=x.device)[None, :, None]
        x = self.before(x + image(self.place(along)), context)
        wide = self.down(regroup(x, 4 * x.shape[1]))
        for block in self.coarse:
            wide = block(wide, context)
        x = self.after(x + regroup(self.up(wide), x.shape[1]), context)
        return 3 * plain(self.head(x)).flatten(1)

    def answers(self, outputs: Tensor) -> dict[str, Tensor]:
        return {"lya": outputs.softmax(dim=1)}
