"""The training loop of every retrieval network, and the keeping of its result."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import h5py
import numpy as np
import torch
from torch import Tensor, nn

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.neural.runtime import torch_device, torch_threads
from hocsearch.progress import with_progress
from hocsearch.retrieval.inputs import Inputs
from hocsearch.retrieval.types import Task

Network = TypeVar("Network", bound=nn.Module)
WEIGHT_DECAY = 0.05
WARM_UP = 0.1  # share of the steps in which the rate rises; it then falls to zero
AT_ONCE = 16  # objects in a forward pass outside training


class Schedule(NamedTuple):
    epochs: int
    batch: int  # objects in a step, at most
    rate: float  # AdamW's highest


def trained(
    system: str,  # its file in `systems`
    sizes: Any,  # JSON-like: what its weights depend on, besides its code and the task's data
    task: Task,
    make: Callable[[], Network],
    teach: Callable[[Network], None],  # called only if the store lacks the weights
) -> Network:
    """One thread does the arithmetic, since their number would change the weights."""
    if len(task.training) < 2:
        raise InputError(f"{system} learns from labelled queries. Give it two or more.")
    device = torch_device(task.device)
    examples = [(example.query.digest, example.category) for example in task.training]
    code = store.code_of(f"retrieval/systems/{system}.py")
    models = task.gallery.digest, task.gallery.categories
    identity = store.key(system, code, sizes, models, examples, task.seed, device)

    def write(path: Path) -> None:
        teach(network)
        with h5py.File(path, "w", locking=False) as file:
            for name, value in network.state_dict().items():
                file[name] = value.cpu().numpy()

    with torch.random.fork_rng(devices=[] if device == "cpu" else None), torch_threads(1):
        torch.manual_seed(task.seed)
        network = make().to(device)
        path = store.fetch("retrieval", f"{identity}.h5", write)
    with h5py.File(path, "r", locking=False) as file:
        network.load_state_dict({name: torch.as_tensor(value[()]) for name, value in file.items()})
    return network.eval()


def fit(
    network: nn.Module,
    count: int,  # of examples
    loss_of: Callable[[np.ndarray], Tensor],  # a batch of their numbers
    schedule: Schedule,
) -> None:
    """All chance comes from torch's generator, which `trained` has seeded."""
    batches = -(-count // schedule.batch)
    steps = schedule.epochs * batches
    optimiser = torch.optim.AdamW(
        network.parameters(), schedule.rate, weight_decay=WEIGHT_DECAY, fused=True
    )
    order = (
        rows
        for _ in range(schedule.epochs)
        for rows in np.array_split(torch.randperm(count).numpy(), batches)
    )
    network.train()
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        for step, rows in enumerate(with_progress(order, steps, "Trained for {} steps")):
            share = np.interp((step + 0.5) / steps, (0, WARM_UP, 1), (0, 1, 0))
            optimiser.param_groups[0]["lr"] = schedule.rate * float(share)
            loss = loss_of(rows)
            if not loss.isfinite():
                raise InputError(f"Training diverged at step {step + 1}. Try another seed.")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()


def fit_classifier(
    network: nn.Module, batch_of: Callable[[np.ndarray], Tensor], labels: Tensor, schedule: Schedule
) -> None:
    def loss_of(rows: np.ndarray) -> Tensor:
        return nn.functional.cross_entropy(network(batch_of(rows)), labels[rows])

    fit(network, len(labels), loss_of, schedule)


def training_labels(task: Task) -> Tensor:  # (N,) indices of the gallery's classes
    labels = [task.gallery.classes.index(example.category) for example in task.training]
    return torch.tensor(labels, device=torch_device(task.device))


def model_labels(task: Task) -> Tensor:  # (M,) likewise
    return torch.tensor(task.gallery.labels, device=torch_device(task.device))


def infer(
    task: Task,
    function: Callable[[Tensor], Tensor],
    inputs: Inputs | np.ndarray,  # several objects', or one's
) -> np.ndarray:
    with torch.no_grad(), torch_threads(1):
        if isinstance(inputs, np.ndarray):
            batch = torch.from_numpy(inputs)[None].to(torch_device(task.device))
            return function(batch)[0].cpu().numpy()
        parts = np.split(np.arange(len(inputs)), range(AT_ONCE, len(inputs), AT_ONCE))
        return np.concatenate([function(inputs[rows]).cpu().numpy() for rows in parts])
