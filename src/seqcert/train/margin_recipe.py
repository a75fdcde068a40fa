"""The l1 recipe: a feed-forward net with small row norms, for the margin bounds."""

import torch
from torch import Tensor

from seqcert._core.blocks import showing
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.complexity import linear_complexity
from seqcert.inequalities.margins import network_margin_rule
from seqcert.nets.net import Net
from seqcert.train import engine
from seqcert.train.job import Job, filled


def l1_penalised(blank: Net, job: Job) -> Net:
    """Inputs stay as they are: the margin bounds need a scaling that was fixed in advance."""
    budget = Budget.of(job.request.confidence)
    layout = job.design.uniform_layout(budget)
    base = linear_complexity(job.sample.x[layout.rows, 0], norm=1, lag=layout.lag).value
    feed, members = engine.Feed(job.sample, None, job.device), job.restarts
    weights = engine.initial_weights(blank, members, job.device)
    prices = torch.logspace(0.3, -0.7, members, device=job.device) * (
        2 if blank.outputs == 1 else 4 * blank.outputs
    )

    def loss(progress: float) -> Tensor:
        rows = feed.batch(256)
        scores = engine.forward(blank, weights, rows)
        true = rows[2].expand(members, 1, -1)
        margins = scores.gather(1, true)[:, 0] - scores.scatter(1, true, -torch.inf).amax(1)
        complexity: Tensor | float = base
        for name in blank.architecture.dense_names:
            bias = weights[f"{name}.bias"].abs().amax(1) / layout.count**0.5
            complexity = complexity * weights[f"{name}.weight"].abs().sum(2).amax(1) + bias
        # The hinge finds the boundary; the bounded loss then gives up on hopeless rows.
        fit = (1 - margins).clamp(min=0) if progress < 0.5 else torch.sigmoid(2 - 4 * margins)
        return fit.mean(1) + min(1, 4 * progress) * prices * complexity

    steps = job.steps(4000)
    engine.finish(
        engine.descend(
            weights.values(),
            loss,
            steps,
            lambda p: 0.02 * engine.cosine(p),
            "Training",
            members=members,
        )
    )
    nets = [filled(blank, engine.member(weights, index)) for index in range(members)]
    with showing(None):
        rules = [network_margin_rule(net, job.sample, layout, budget.separate())[0] for net in nets]
    return nets[min(range(members), key=lambda i: rules[i].mean + rules[i].complexity)]
