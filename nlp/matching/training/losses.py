"""The matcher's losses and regularisers. Each loss says what data it needs."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from nlp.matching.network import Encoded, SiameseNetwork

StepLoss = Callable[[int], Tensor]  # of the batch of that step

_RANKING_SCALE, _CONTRASTIVE_SCALE = 10.0, 20.0
_SOFTMAX_SCALE, _MARGIN = 11.0, 0.15
_NEVER = -1e4  # the logit of a choice that is ruled out


def pairwise_ranking(cosine: Tensor, labels: Tensor) -> Tensor:
    """Pairwise logistic ranking, for labelled pairs: a higher label should get a higher cosine."""
    above = labels[:, None] > labels  # (pairs, pairs)
    inversions = functional.softplus(_RANKING_SCALE * (cosine - cosine[:, None]))
    return (inversions * above).sum() / above.sum().clamp(min=1)


def in_batch_contrastive(u: Tensor, v: Tensor, weights: Tensor) -> Tensor:
    """InfoNCE, for matching pairs: each text picks its partner from the batch. Weight 0 skips."""
    with torch.autocast(u.device.type, enabled=False):
        logits = _CONTRASTIVE_SCALE * u @ v.T
    log_likelihood = logits.log_softmax(0).diagonal() + logits.log_softmax(1).diagonal()
    return -(log_likelihood * weights).sum() / (2 * weights.sum().clamp(min=1))


def supervised_contrastive(vectors: Tensor, groups: Tensor) -> Tensor:
    """For a batch of groups: each other member of a text's group should beat all the outsiders."""
    same, logits = groups[:, None] == groups, _similarity_logits(vectors)
    outsiders = logits.masked_fill(same, _NEVER).logsumexp(1, keepdim=True)
    members = same & (logits > _NEVER)
    return (functional.softplus(outsiders - logits) * members).sum() / members.sum().clamp(min=1)


def similarity_distillation(vectors: Tensor, teacher: Tensor) -> Tensor:
    """KL divergence: each text should rank the rest of the batch as the teacher's vectors do."""
    ours, theirs = _similarity_logits(vectors), _similarity_logits(teacher)
    return functional.kl_div(ours.log_softmax(1), theirs.softmax(1), reduction="batchmean")


def _similarity_logits(vectors: Tensor) -> Tensor:
    """Every text against every other one."""
    with torch.autocast(vectors.device.type, enabled=False):
        return (_CONTRASTIVE_SCALE * vectors @ vectors.T).fill_diagonal_(_NEVER)


def additive_margin_softmax(vectors: Tensor, prototypes: Tensor, classes: Tensor) -> Tensor:
    """For groups: a text should be nearer to its group's unit prototype than to any other."""
    with torch.autocast(vectors.device.type, enabled=False):
        cosines = vectors @ prototypes.T
    margins = _MARGIN * functional.one_hot(classes, len(prototypes))
    return functional.cross_entropy(_SOFTMAX_SCALE * (cosines - margins), classes)


def token_dropout(ids: Tensor, rate: float) -> Tensor:
    """Show some tokens as unknown, so that the network learns to read past unknown ones."""
    return torch.where(torch.rand(ids.shape, device=ids.device) < rate, -ids.abs(), ids)


def adversarial_loss(
    network: SiameseNetwork, ids: Tensor, loss: Callable[[Encoded], Tensor], epsilon: float
) -> Tensor:
    """FGM adversarial training: the loss once each text's embeddings are moved to raise it most.

    They move by `epsilon`. It takes a second pass, and overfits less than dropout alone.
    """
    encoded = network(ids)
    if epsilon:
        # Scaled up, so that float16 does not round a small gradient to nothing.
        gradient = torch.autograd.grad(256 * loss(encoded), encoded.embedded)[0].nan_to_num(0, 0, 0)
        direction = functional.normalize(gradient.flatten(1)).view_as(gradient)
        encoded = network(ids, epsilon * direction)
    return loss(encoded)
