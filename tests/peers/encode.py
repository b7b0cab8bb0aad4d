"""Time encode's peer, a batched Newton solve in PyTorch with no certificate, and print one JSON object.

The rows are resident, and what depends only on the decoder is prepared before the timing.
"""

import argparse
import itertools
import json
import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

Tensor = Any

STEPS = 6
# The floats in a chunk's temporaries, about 8 GiB.
CHUNK_FLOATS = 2**31


class Family:
    """A basis of products of one factor per axis. The sphere's axes are X, Y and Z of its unit vector."""

    def __init__(self, name: str, dim: int, order: int, device: str) -> None:
        self.sphere, self.order = name == "sphere", order
        self.periodic = {
            "patch": [False] * dim,
            "circle": [True],
            "torus": [True] * dim,
            "cylinder": [True, False],
            "sphere": [False] * 3,
        }[name]
        self.axes = axes = len(self.periodic)
        self.degree = {"cylinder": 2, "sphere": 1}.get(name, order)
        counts = [2 * order + 1 if periodic else self.degree + 1 for periodic in self.periodic]
        terms = list(itertools.product(*map(range, counts)))
        if name == "patch":
            terms = sorted((term for term in reversed(terms) if sum(term) <= order), key=sum)
        elif self.sphere:
            terms = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 1, 1), (1, 0, 1)]
        self.size = len(terms)

        def tensor(values: Any) -> Tensor:
            return torch.tensor(values, device=device)

        def row(axis: int, index: int) -> int:
            return terms.index(tuple(index * (other == axis) for other in range(axes)))

        # The rows of the lowest-order functions: t on a line, sine and cosine on a periodic axis.
        self.lowest = [row(a, i) for a in range(axes) for i in range(1, 2 + self.periodic[a])]
        self.indices = tensor(terms).T.contiguous()
        self.rates = tensor([2 * math.pi * ((i + 1) // 2) for i in range(2 * order + 1)])
        self.phases = tensor([0.0 if i % 2 else math.pi / 2 for i in range(2 * order + 1)])
        self.caps = tensor([1 / (8 * order) if periodic else 0.25 for periodic in self.periodic])

        # The basis is closed under differentiation: ∂φ/∂t_a = derivatives[a] @ φ.
        derivatives = np.zeros((axes, self.size, self.size), np.float32)
        for axis, (j, term) in itertools.product(range(axes), enumerate(terms)):
            if i := term[axis]:
                other, weight = i - 1, float(i)
                if self.periodic[axis]:
                    other, weight = (i + 1, math.pi * (i + 1)) if i % 2 else (i - 1, -math.pi * i)
                derivatives[axis, j, terms.index((*term[:axis], other, *term[axis + 1 :]))] = weight
        self.derivatives = tensor(derivatives)

    def basis(self, t: Tensor) -> Tensor:
        """φ at each row of t."""
        phi = None
        for axis, index in enumerate(self.indices):
            column = t[:, axis, None]
            if self.periodic[axis]:
                factor = torch.addcmul(self.phases, column, self.rates).sin_()
                factor = factor if self.axes == 1 else factor[:, index]
            else:
                factor = column**index
            phi = factor if phi is None else phi.mul_(factor)
        return phi

    def grid(self) -> Tensor:
        """Coarse starts."""
        if self.sphere:
            index = torch.arange(128) + 0.5
            height, angle = 1 - index / 64, math.pi * (3 - math.sqrt(5)) * index
            radius = (1 - height**2).sqrt()
            return torch.stack([radius * angle.cos(), radius * angle.sin(), height], 1).to(self.caps)
        turns = 4 * self.order
        ticks = [torch.arange(turns) / turns if p else torch.linspace(-0.5, 0.5, 5) for p in self.periodic]
        return torch.cartesian_prod(*ticks).reshape(-1, self.axes).to(self.caps)

    def read(self, lowest: Tensor) -> Tensor:
        """The t at which the lowest-order functions have about these values."""
        if self.sphere:
            return torch.nn.functional.normalize(lowest, dim=1)
        columns = iter(lowest.unbind(1))
        t = [
            torch.atan2(next(columns), next(columns)) / (2 * math.pi) if periodic else next(columns)
            for periodic in self.periodic
        ]
        return torch.stack(t, 1)

    def advance(self, t: Tensor, g: Tensor, hessian: Tensor) -> Tensor:
        """One capped Newton step, turned round if it points uphill."""
        if self.sphere:
            # The Hessian along the sphere, and the identity across it.
            eye, normal = torch.eye(3, device=t.device), t[:, :, None] * t[:, None, :]
            radial = (t * g).sum(1, keepdim=True)
            g, hessian = g - radial * t, hessian - radial[:, :, None] * eye
            pull = (hessian * t[:, None, :]).sum(2)
            cross = t[:, :, None] * pull[:, None, :]
            hessian = hessian - cross - cross.mT + (1 + (pull * t).sum(1))[:, None, None] * normal
        step = solve(hessian, g).nan_to_num_(0.0, 0.0, 0.0)
        length = (step.abs() / self.caps).amax(1, keepdim=True).clamp_(min=1)
        t = t - step / length.copysign((step * g).sum(1, keepdim=True))
        return torch.nn.functional.normalize(t, dim=1) if self.sphere else t

    def output(self, t: Tensor) -> Tensor:
        """Latitude and longitude on the sphere, and wrapped turns on periodic axes."""
        columns = t.unbind(1)
        if self.sphere:
            x, y, z = columns
            return torch.stack([z.atan2(x.hypot(y)), y.atan2(x)], 1)
        return torch.stack(
            [c - c.round() if p else c for c, p in zip(columns, self.periodic, strict=True)], 1
        )


def times(vectors: Tensor, matrix: Tensor) -> Tensor:
    """Each row's vectors times a shared matrix or its own. Tiny ones would waste bmm's tiles."""
    if matrix.dim() == 3 and matrix.shape[1] <= 16:
        return (vectors[..., None] * matrix[:, None]).sum(2)
    return vectors @ matrix


def solve(a: Tensor, b: Tensor) -> Tensor:
    """A batch of symmetric systems of order 1 to 3, by the adjugate."""
    if b.shape[1] == 1:
        return b / a[:, 0]
    if b.shape[1] == 2:
        diagonal, mixed = a.diagonal(dim1=1, dim2=2), a[:, 0, 1:]
        return (diagonal.flip(1) * b - mixed * b.flip(1)) / (diagonal.prod(1, keepdim=True) - mixed**2)
    adjugate = torch.linalg.cross(a.roll(-1, 1), a.roll(-2, 1))
    return (adjugate * b[:, None]).sum(2) / (adjugate[:, 0] * a[:, 0]).sum(1, keepdim=True)


class Encoder:
    """Minimises ½φᵀGφ - cᵀφ, with c = Bx and G = BBᵀ, on the atom whose span holds most of x."""

    def __init__(self, family: Family, decoder: Tensor) -> None:
        self.family, self.single = family, len(decoder) == 1
        atoms, size, width = decoder.shape
        self.decoder, exact = decoder, decoder.double()
        gram = exact @ exact.mT
        self.gram = gram.float()
        self.readout = torch.linalg.pinv(gram, hermitian=True)[:, :, family.lowest].float()
        # Below this width the readout is too noisy to put 99% of rows in the best basin.
        self.use_grid = width < 2 * size + family.order**2
        self.grid = family.grid()
        self.grid_basis = family.basis(self.grid)
        self.grid_squares = 0.5 * ((self.grid_basis @ self.gram) * self.grid_basis).sum(2)
        # One product with φ gives φ and its first derivatives, and then its second ones.
        first = family.derivatives
        self.first = torch.cat([torch.eye(size).to(first), *first])
        self.second = (first[:, None] @ first).flatten(0, 2)
        floats = 3 * (len(self.first) + len(self.second)) + len(self.grid) * self.use_grid + 64
        if not self.single:
            spans, triangles = torch.linalg.qr(exact.mT)
            self.spans, self.triangles = spans.mT.flatten(0, 1).float(), triangles.float()
            floats += atoms * (size + 1) + (family.axes + 2) * size**2
        self.chunk = max(1, CHUNK_FLOATS // floats)

    def encode(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """t and the squared residual of every row."""
        t, residual = zip(*map(self.encode_chunk, rows.split(self.chunk)), strict=True)
        return torch.cat(t), torch.cat(residual)

    def encode_chunk(self, x: Tensor) -> tuple[Tensor, Tensor]:
        family, n, axes = self.family, len(x), self.family.axes
        if self.single:
            atom, c = 0, x @ self.decoder[0].T
        else:
            blocks = (x @ self.spans.T).view(n, len(self.decoder), -1)
            atom = torch.linalg.vector_norm(blocks, dim=2).argmax(1)
            block = blocks[torch.arange(n, device=x.device), atom]
            c = times(block[:, None], self.triangles[atom])[:, 0]
        gram = self.gram[atom]
        if self.use_grid:
            t = self.grid[torch.addmm(self.grid_squares[atom], c, self.grid_basis.T, alpha=-1).argmin(1)]
        else:
            t = family.read(times(c[:, None], self.readout[atom])[:, 0])
        for _ in range(STEPS):
            phi = family.basis(t)
            jet = (phi @ self.first.T).view(n, 1 + axes, -1)
            pulled = times(jet, gram)
            pulled[:, 0] -= c
            # Each first derivative against Gφ - c and against G times each first derivative.
            products = (jet[:, 1:, None] * pulled[:, None]).sum(3)
            bend = ((phi @ self.second.T).view(n, axes, axes, -1) * pulled[:, None, :1]).sum(3)
            t = family.advance(t, products[:, :, 0], products[:, :, 1:] + bend)
        phi = family.basis(t)
        varying = ((times(phi[:, None], gram)[:, 0] - 2 * c) * phi).sum(1)
        return family.output(t), (torch.linalg.vector_norm(x, dim=1) ** 2 + varying).clamp_(min=0)


def median_ms(call: Callable[[], Any], device: str) -> float:
    """The median over a third of a second and at least three calls, after one to warm up."""

    def timed() -> float:
        start = time.perf_counter()
        call()
        if device == "cuda":
            torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - start)

    timed()
    runs: list[float] = []
    while len(runs) < 3 or sum(runs) < 330:
        runs.append(timed())
    return statistics.median(runs)


def copy_gbps(device: str) -> float:
    """Bytes read plus written by a copy on the device, in GB/s."""
    source = torch.ones(2**29 if device == "cuda" else 2**26, device=device)
    target = torch.empty_like(source)
    return float(2e-6 * source.nbytes / median_ms(lambda: target.copy_(source), device))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("family", choices=["patch", "circle", "torus", "cylinder", "sphere"])
    for name in ("dim", "order", "width"):
        parser.add_argument(name, type=int)
    parser.add_argument("device", choices=["cuda", "cpu"])
    arguments = parser.parse_args()
    folder, width, device = arguments.folder, arguments.width, arguments.device
    torch.set_float32_matmul_precision("highest")
    torch.set_grad_enabled(False)
    family = Family(arguments.family, arguments.dim, arguments.order, device)
    rows, decoder = (
        torch.from_numpy(np.fromfile(folder / name, "<f4")).to(device) for name in ("rows", "decoder")
    )
    rows, encoder = rows.view(-1, width), Encoder(family, decoder.view(-1, family.size, width))
    encoder.encode(rows)[1].cpu().numpy().astype("<f4").tofile(folder / "residual")
    ms = median_ms(lambda: encoder.encode(rows), device)
    print(json.dumps({"ms": ms, "copy_gbps": copy_gbps(device), "version": f"torch {torch.__version__}"}))


if __name__ == "__main__":
    main()
