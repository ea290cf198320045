"""Compare accuracy on real data. Example: python -m benchmarks.real_data DATA --plot curves.png"""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.real_data import datasets, protocol
from benchmarks.real_data.methods import METHODS


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_data", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="of .npz and .csv files (default: bundled sets)")
    add("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    add("--budgets", nargs="+", type=int, default=protocol.BUDGETS)
    add("--seeds", type=int, default=len(protocol.SEEDS), help="how many, counting from 0")
    add("--noise", type=float, default=0.0, help="the share of answers that are wrong")
    add("--sort", action="store_true", help="stream the rows in the order of their classes")
    add("--plot", type=Path, help="draw the learning curves in this file")
    add("--csv", type=Path, help="write every run to this file")
    options = parser.parse_args()
    if min(options.seeds, *options.budgets) < 1:
        parser.error("--seeds and --budgets must be at least 1")
    if options.folder is None:
        sets = datasets.bundled()
    elif not (options.folder.is_dir() and (sets := datasets.read_folder(options.folder))):
        parser.error(f"{options.folder} is not a folder with .npz or .csv files in it")

    with threadpool_limits(1):
        runs = protocol.measure(
            sets,
            options.methods,
            options.budgets,
            range(options.seeds),
            noise=options.noise,
            sort=options.sort,
        )
    print(protocol.as_markdown(runs))
    if options.csv:
        runs.to_csv(options.csv, index=False)
    if options.plot:
        protocol.plot_curves(runs, options.plot)


if __name__ == "__main__":
    main()
