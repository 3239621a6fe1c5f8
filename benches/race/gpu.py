#!/usr/bin/env python3
"""Times a wide network on a GPU, beside PyTorch on the same card and logitnet on the CPU. See README.md."""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def read(path: Path, header: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", required=True, help="the logitnet program, built with the feature wgpu")
    parser.add_argument("--fashion", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--hidden", default="2048")
    parser.add_argument("--batch-size", default="256")
    parser.add_argument("--epochs", default="10")
    parser.add_argument("--torch-device", default="cuda")
    args = parser.parse_args()
    pixels = read(args.fashion / "train-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    labels = read(args.fashion / "train-labels-idx1-ubyte.gz", 8).astype(int)

    with tempfile.TemporaryDirectory() as folder:
        np.savez(arrays := Path(folder) / "data.npz", x=pixels / np.float32(256), y=labels)
        peer = [sys.executable, str(Path(__file__).with_name("torch_peer.py")), str(arrays)]
        out = subprocess.check_output([*peer, args.hidden, args.batch_size, args.epochs, args.torch_device])
        seconds, loss = map(float, out.split())
        print(f"{'PyTorch, ' + args.torch_device:32} {seconds:7.2f} s   loss {loss:.3f}", flush=True)

        np.savetxt(table := Path(folder) / "data.csv", np.column_stack([pixels, labels]), fmt="%d", delimiter=",")
        command = [args.binary, "fit", str(table), "--no-header", "--target", "V785", "--json", "--penalty", "none"]
        command += ["--hidden", args.hidden, "--batch-size", args.batch_size, "--epochs", args.epochs]
        command += ["--activation", "sigmoid", "--validation", "0"]
        gpu = ["--device", "wgpu"]
        for name, options in [("Vulkan, first run", gpu), ("Vulkan", gpu), ("CPU", []), ("2 threads", ["--threads", "2"])]:
            fit = json.loads(subprocess.check_output([*command, *options]))
            seconds, loss = fit["seconds"]["fit"], -fit["log_likelihood"] / fit["rows"]
            print(f"{'logitnet, ' + name:32} {seconds:7.2f} s   loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    main()
