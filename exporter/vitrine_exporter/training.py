"""The training loop that both networks share: seeded, resumable, and the same under torchrun."""

import copy
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from tqdm import tqdm

WARM_UP = 0.05  # the share of the steps over which the learning rate rises
MAX_GRADIENT_NORM = 5.0


@dataclass(frozen=True)
class Plan:
    """How long to train. An epoch draws `examples` rows, in batches of `batch_size` over all processes."""

    examples: int
    batch_size: int
    epochs: int
    seed: int
    patience: int = 4  # epochs without a better score before stopping
    weights: Tensor | None = None  # if given, rows are drawn in proportion, with replacement


@dataclass
class Outcome:
    """The epochs that were run, and the one whose weights were kept."""

    epochs: int = 0
    best_epoch: int = 0
    best_score: float = -math.inf


def device() -> torch.device:
    """This process's GPU if the machine has one, and otherwise the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("cpu")


@contextmanager
def process_group() -> Iterator[None]:
    """Joins the other processes, if torchrun started this one."""
    if not dist.is_torchelastic_launched():
        yield
        return
    if device().type == "cuda":
        torch.cuda.set_device(device())
    dist.init_process_group(dist.get_default_backend_for_device(device()))
    try:
        yield
    finally:
        dist.destroy_process_group()


def is_leader() -> bool:
    """Whether this is the one process that reports, validates, keeps checkpoints and exports."""
    return _rank() == 0


def say(message: str) -> None:
    """Tells the user, once however many processes there are."""
    if is_leader():
        tqdm.write(message, file=sys.stderr)


def fit(
    objective: nn.Module,
    optimizer: torch.optim.Optimizer,
    plan: Plan,
    validate: Callable[[], float] | None,
    checkpoint: Path,
) -> Outcome:
    """Minimises `objective(rows)`, the mean loss over a CPU tensor of row numbers.

    `validate` scores the current weights, higher being better. The objective is left in eval mode with the
    weights of the best epoch; without `validate`, of the last. A run that finds its checkpoint goes on from
    there, to the same weights as a run that was never interrupted.
    """
    outcome, best = Outcome(), copy.deepcopy(objective.state_dict())
    if saved := _from_leader(lambda: _load(checkpoint)):
        objective.load_state_dict(saved["weights"])
        optimizer.load_state_dict(saved["optimizer"])
        outcome, best = Outcome(**saved["outcome"]), saved["best"]
        say(f"resuming after epoch {outcome.epochs}")
    shared = objective
    if dist.is_initialized():
        shared = nn.parallel.DistributedDataParallel(objective)

    while outcome.epochs < plan.epochs and outcome.epochs - outcome.best_epoch < plan.patience:
        loss = _run_epoch(shared.train(), optimizer, plan, outcome.epochs)
        objective.eval()
        with torch.no_grad():
            score = _from_leader(validate) if validate else -loss
        outcome.epochs += 1
        if validate is None or score > outcome.best_score:
            outcome.best_epoch, outcome.best_score = outcome.epochs, score
            best = copy.deepcopy(objective.state_dict())
        if is_leader():
            state = {"weights": objective.state_dict(), "optimizer": optimizer.state_dict()}
            _save(checkpoint, state | {"outcome": vars(outcome), "best": best})
        validation = f", validation {score:.4f}" if validate else ""
        say(f"epoch {outcome.epochs}/{plan.epochs}: loss {loss:.4f}{validation}")

    objective.load_state_dict(best)
    objective.eval()
    return outcome


def _run_epoch(objective: nn.Module, optimizer: torch.optim.Optimizer, plan: Plan, epoch: int) -> float:
    # Every process draws the same order, and then its own dropout.
    torch.manual_seed(hash((plan.seed, epoch)))
    if plan.weights is None:
        order = torch.randperm(plan.examples)
    else:
        order = torch.multinomial(plan.weights.cpu(), plan.examples, replacement=True)
    torch.manual_seed(hash((plan.seed, epoch, _rank())))

    batches = order.tensor_split(math.ceil(plan.examples / plan.batch_size))
    processes = dist.get_world_size() if dist.is_initialized() else 1
    total = 0.0
    for step, batch in enumerate(tqdm(batches, leave=False, disable=None if is_leader() else True)):
        factor = _rate_factor((epoch + (step + 0.5) / len(batches)) / plan.epochs)
        for group in optimizer.param_groups:
            group["lr"] = factor * group.setdefault("initial_lr", group["lr"])
        optimizer.zero_grad()
        loss = objective(batch[_rank() % len(batch) :: processes])
        if not loss.isfinite():
            raise FloatingPointError(f"the loss became {loss.item()} in epoch {epoch + 1}")
        loss.backward()
        nn.utils.clip_grad_norm_(objective.parameters(), MAX_GRADIENT_NORM, foreach=True)
        optimizer.step()
        total += loss.item()
    return total / len(batches)


def _rate_factor(progress: float) -> float:
    """A linear warm-up, and then half a cosine."""
    return min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)


def _rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def _from_leader(compute: Callable[[], Any]) -> Any:
    """Computes on the leader and tells the rest, which may have no disk in common with it."""
    box = [compute() if is_leader() else None]
    if dist.is_initialized():
        dist.broadcast_object_list(box)
    return box[0]


def _load(path: Path) -> Any:
    return torch.load(path, map_location="cpu") if path.exists() else None


def _save(path: Path, state: dict[str, Any]) -> None:
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)
