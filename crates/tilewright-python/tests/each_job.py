"""Runs each job with the package that is installed beside this Python, and prints the backends."""

import sys

import numpy as np
import tilewright as tw

assert tw.__file__.startswith(sys.prefix), tw.__file__
assert tw.route([[0, 2]], [[1, 0], [0, 1], [0.6, 0.8]], 2).indices.tolist() == [[1, 2]]
assert tw.compare(["kitten"], ["sitting"], "levenshtein").tolist() == [3]
names = ["Ada Lovelace", "Alan Turing", "ada lovelace", "Grace Hopper"]
born = ["1815-12-10", "1912-06-23", "10 Dec 1815", "1906-12-09"]
assert tw.link({"name": names, "born": born}).clusters.tolist() == [0, 1, 0, 2]
assert abs(tw.encode([0, 3], [[0, 0], [0, 1], [1, 0]], "circle").t[0] - 0.25) < 1e-5
assert tw.raster([[1, 5, 2]], "max").tolist() == [[5, 5, 5]]
assert tw.stats([1, 2, np.nan]).mean == 1.5
assert tw.fft([1, 0, 0]).tolist() == [1, 1, 1]
assert tw.plan("fft", n=1009, profile="mali-g52").kernels
print(tw.last_report().backend, tw.devices()[-1].backend)
