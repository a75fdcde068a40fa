"""A Gaussian posterior over the parameters of a user's own torch module, whatever its layers."""

import copy
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqcert._core.arrays import Array, Fingerprint, generator
from seqcert._core.blocks import tracked
from seqcert._core.errors import InputError, listing
from seqcert._core.notices import Assumption
from seqcert.nets.randomised import ModuleState, Randomised, check_posterior
from seqcert.nets.sequences import Sample, Sequences, check_values, class_indices
from seqcert.train.engine import Rows
from seqcert.train.job import Job
from seqcert.train.stochastic import Posterior, train_posterior

_DRAWN_VALUES = 1 << 21


def _private_copy(module: Any) -> Any:
    if not isinstance(module, torch.nn.Module) or not list(module.parameters()):
        raise InputError("Pass a torch module that has parameters.")
    return copy.deepcopy(module).cpu().float().eval()


@dataclass(frozen=True, eq=False)
class Runner:
    """Calls a private copy of the module, in eval mode so that no buffer learns from the data."""

    module: Any
    flat: bool  # it takes (rows, features) rather than sequences
    with_lengths: bool
    classes: tuple[str, ...]

    @classmethod
    def of(cls, module: Any, data: Sequences, classes: tuple[str, ...]) -> "Runner":
        flat = data.x.ndim == 2 and data.x.dtype.kind == "f"
        return cls(_private_copy(module), flat, data.lengths is not None, classes)

    @property
    def tensors(self) -> dict[str, Tensor]:
        return dict((*self.module.named_parameters(), *self.module.named_buffers()))

    @property
    def trainable(self) -> dict[str, Tensor]:
        return {name: p for name, p in self.module.named_parameters() if p.requires_grad}

    def sample(self, data: Sequences) -> Sample:
        if data.symbols is not None:
            raise InputError("Number the symbols as your module expects, and pass integers.")
        x = data.x[:, None] if self.flat else data.x
        lengths = np.full(len(x), x.shape[1]) if data.lengths is None or self.flat else data.lengths
        sample = Sample(
            x, lengths, class_indices(data.y, self.classes, len(self.classes))[0], data.warnings
        )
        check_values(sample, None, np.float32)
        return sample

    def scores(self, weights: Mapping[str, Tensor], x: Tensor, lengths: Tensor) -> Tensor:
        inputs = (x[:, 0] if self.flat else x, *([lengths] if self.with_lengths else []))
        try:
            scores = torch.func.functional_call(self.module, dict(weights), inputs)
        except (RuntimeError, IndexError) as error:
            raise InputError(
                f"The module cannot read rows of shape {tuple(inputs[0].shape[1:])} and type "
                f"{x.dtype}: {str(error).splitlines()[0][:200]}. Give them as it takes them."
            ) from error
        if not isinstance(scores, Tensor) or scores.ndim not in (1, 2) or len(scores) != len(x):
            raise InputError("The module must return one tensor of shape (rows, classes).")
        scores = scores.reshape(len(x), -1)
        scores = torch.cat([0 * scores, scores], 1) if scores.shape[1] == 1 else scores
        if scores.shape[1] != len(self.classes):
            raise InputError(
                f"The module has {scores.shape[1]} outputs for {len(self.classes)} classes. "
                "List them all with classes=."
            )
        return scores

    def forward(self, weights: Mapping[str, Tensor], rows: Rows) -> Tensor:
        draws = range(len(next(iter(weights.values()))))
        return torch.stack(
            [self.scores({k: w[i] for k, w in weights.items()}, *rows[:2]).T for i in draws]
        )

    def one_draw_each(self, weights: Mapping[str, Tensor], x: Tensor, lengths: Tensor) -> Tensor:
        def one(own: Mapping[str, Tensor], row: Tensor, length: Tensor) -> Tensor:
            return self.scores(own, row[None], length[None])[0]

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about operations that vmap runs in a loop
                return torch.func.vmap(one)(weights, x, lengths)
        except RuntimeError:  # vmap has no rule for torch's recurrent layers
            rows = ({name: w[i] for name, w in weights.items()} for i in range(len(x)))
            return torch.stack([one(own, x[i], lengths[i]) for i, own in enumerate(rows)])


class RandomisedModule(Randomised):
    assumptions = (
        Assumption(
            code="fresh_module",
            statement="The module's starting weights, frozen ones included, and its buffers had "
            "not seen these rows.",
        ),
    )

    def __init__(self, runner: Runner, posterior: Posterior) -> None:
        self._runner, self._mean = runner, posterior.mean
        self.spread, self.prior, self.scaling = posterior.spread, posterior.prior, None
        self.classes, self.warnings = runner.classes, ()

    @property
    def centre(self) -> Mapping[str, Array]:
        return self._mean

    def identity(self) -> str:
        digest = Fingerprint(repr(self._runner.module))
        for name, values in self._runner.tensors.items():
            if name not in self._mean:
                digest.add(values.detach().double().numpy().ravel())
        return str(digest)

    def module_state(self) -> ModuleState:
        runner = self._runner
        fixed = {name: values.detach().numpy() for name, values in runner.tensors.items()}
        return ModuleState(
            name=type(runner.module).__name__,
            fingerprint=self.fingerprint(),
            tensors={**fixed, **self._mean},
            spread=self.spread,
            prior=self.prior,
            classes=runner.classes,
            flat=runner.flat,
            with_lengths=runner.with_lengths,
        )

    def describe(self) -> str:
        size = sum(values.size for values in self._mean.values())
        return f"randomised torch module {type(self._runner.module).__name__}; {size:,} weights"

    def sample(self, data: Sequences) -> Sample:
        return self._runner.sample(data)

    def run(self, sample: Sample, seed: int = 0, repeat: int = 0) -> Array:
        rng, parts = generator(seed, "weights", repeat), []
        size = max(1, _DRAWN_VALUES // sum(values.size for values in self._mean.values()))
        starts = range(0, len(sample), size)
        for start in tracked(starts, "Drawing weights", len(starts)):
            rows = sample.take(slice(start, start + size))
            weights = {
                name: torch.from_numpy(
                    w + self.spread[name] * rng.standard_normal((len(rows), *w.shape), np.float32)
                )
                for name, w in self._mean.items()
            }
            x = rows.filled(slice(None))
            inputs = torch.tensor(x.astype(np.float32 if x.dtype.kind == "f" else np.int64))
            with torch.no_grad():
                parts.append(
                    self._runner.one_draw_each(weights, inputs, torch.tensor(rows.lengths)).numpy()
                )
        return np.concatenate(parts)


def train_module(runner: Runner, job: Job, seen: Array | None) -> RandomisedModule:
    runner.module.to(job.device)
    # cuDNN computes recurrent gradients only in training mode.
    with torch.backends.cudnn.flags(enabled=False):
        posterior = train_posterior(runner.forward, runner.trainable, job, seen, None)
    runner.module.cpu()
    return RandomisedModule(runner, posterior)


def restored(state: ModuleState, module: Any) -> RandomisedModule:
    """The saved model, run by the code of `module`."""
    runner = Runner(_private_copy(module), state.flat, state.with_lengths, state.classes)
    ours = {name: tuple(values.shape) for name, values in runner.tensors.items()}
    saved = {name: values.shape for name, values in state.tensors.items()}
    fix = f"Build it just like the {state.name} that was trained."
    if differing := sorted({name for name, _ in ours.items() ^ saved.items()}):
        raise InputError(f"The module differs from the saved one in {listing(differing)}. {fix}")
    with torch.no_grad():
        for name, values in runner.tensors.items():
            values.copy_(torch.tensor(state.tensors[name]))
    # The draws follow the module's order of parameters, which the file does not keep.
    mean = {name: state.tensors[name] for name in ours if name in state.spread}
    check_posterior(mean, state.spread, state.prior)
    model = RandomisedModule(runner, Posterior(mean, dict(state.spread), state.prior))
    if model.fingerprint() != state.fingerprint:
        raise InputError(
            "The module has other layers or settings than the saved one, going by what torch "
            f"prints of it, or the file was changed. {fix}"
        )
    return model
