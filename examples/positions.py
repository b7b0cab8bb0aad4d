"""Fit a curve to GPT-2's position embeddings, encode them, and plot the coordinate against position.

The curve is fitted to the even positions alone, so the odd ones are new to it. This needs the
tilewright command, and numpy, safetensors, matplotlib and huggingface_hub.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

TENSOR = "wpe.weight"
HARMONICS = 8
# The positions form an open curve, so they take up only this much of the circle.
ARC = 0.8


def fit_circle(t: NDArray[np.float64], points: NDArray[np.float32]) -> NDArray[np.float32]:
    """The least-squares decoder: a row for 1, then for the sine and cosine of each harmonic."""
    angles = 2 * np.pi * t[:, None] * np.arange(1, HARMONICS + 1)
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(t), -1)
    basis = np.column_stack([np.ones(len(t)), waves])
    return np.asarray(np.linalg.lstsq(basis, points)[0], np.float32)


def download() -> str:
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download("openai-community/gpt2", "model.safetensors"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="GPT-2's model.safetensors; downloaded if not given")
    parser.add_argument("--command", default="tilewright")
    parser.add_argument("--plot", type=Path, default=Path("positions.png"))
    arguments = parser.parse_args()
    model = arguments.model or download()
    with safe_open(model, "numpy") as tensors:
        embeddings = tensors.get_tensor(TENSOR)
    positions = np.arange(len(embeddings))
    planted = ARC * (positions / positions[-1] - 0.5)

    with tempfile.TemporaryDirectory() as folder:
        decoder, output = Path(folder, "decoder.npy"), Path(folder, "fits.npz")
        # Position 0 lies far from the others, so it is not fitted.
        np.save(decoder, fit_circle(planted[2::2], embeddings[2::2]))
        encode = ["encode", f"{model}:{TENSOR}", "--decoder", decoder, "--family", "circle", "-o", output]
        subprocess.run([arguments.command, *map(str, encode)], check=True)
        with np.load(output) as fits:
            t, proved = fits["t"][:, 0], fits["status"] == 0

    error = np.abs(t - planted) / ARC * positions[-1]
    print(f"odd positions are recovered to within {np.median(error[1::2]):.2f} in the median")
    figure, axes = plt.subplots(figsize=(6, 3.4), layout="constrained")
    for shown, label in ((proved, "proved nearest"), (~proved, "not proved")):
        if shown.any():
            axes.scatter(positions[shown], t[shown], s=4, label=f"{label} ({shown.sum()})")
    axes.set(xlabel="position", ylabel="recovered t, in turns", title="GPT-2's position embeddings")
    axes.legend()
    figure.savefig(arguments.plot, dpi=110)


if __name__ == "__main__":
    main()
