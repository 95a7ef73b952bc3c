"""Scores the held-out digits in batches: over multiprocessing, and then over Dask.

Usage: batch_scoring.py [SCHEDULER]

Without the address of a Dask scheduler, it starts a cluster on this machine. Workers need the package
`tercel`, but not the model's file: a pickled session holds the model.
"""

import multiprocessing
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import tercel

HERE = Path(__file__).parent
WORKERS = 2

worker_session: tercel.Session


def classify(images: NDArray[Any], session: tercel.Session) -> NDArray[Any]:
    (scores,) = session.run(None, {session.get_inputs()[0].name: images})
    return np.asarray(scores.argmax(axis=1))


def start_worker(session: tercel.Session) -> None:
    global worker_session
    worker_session = session


def classify_in_worker(images: NDArray[Any]) -> NDArray[Any]:
    return classify(images, worker_session)


def over_multiprocessing(session: tercel.Session, batches: list[NDArray[Any]]) -> NDArray[Any]:
    # Each worker gets the session once, by a fork or as a pickle, and not with every batch.
    with multiprocessing.Pool(WORKERS, start_worker, (session,)) as pool:
        return np.concatenate(pool.map(classify_in_worker, batches))


def over_dask(session: tercel.Session, batches: list[NDArray[Any]], scheduler: str | None) -> NDArray[Any]:
    with ExitStack() as stack:
        cluster = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=WORKERS,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
            )
        )
        client = stack.enter_context(Client(cluster))
        shared = client.scatter(session, broadcast=True)
        return np.concatenate(client.gather(client.map(classify, batches, session=shared)))


def main() -> None:
    table = np.loadtxt(HERE / "held_out.csv", np.float32, delimiter=",", skiprows=1)
    digits, batches = table[:, 0], np.array_split(table[:, 1:].reshape(-1, 8, 8), 8)
    session = tercel.Session(HERE / "digits.onnx", threads=1)  # The workers already fill the cores.
    answers = {
        "multiprocessing": over_multiprocessing(session, batches),
        "Dask": over_dask(session, batches, sys.argv[1] if len(sys.argv) > 1 else None),
    }
    for engine, answer in answers.items():
        print(f"{engine}: {(answer == digits).sum()} of {len(digits)} are right")


if __name__ == "__main__":
    main()
